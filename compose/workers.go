package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"speedwave/compose/docker"
	"speedwave/compose/model"
	"speedwave/compose/plan"
	"speedwave/compose/program"
	"speedwave/compose/project"
	"speedwave/compose/secret"
	"speedwave/workers/remote"
	"speedwave/workers/wrapper"
)

// edit is a change to one worker, in progress.
type edit struct {
	config  project.Config
	state   project.State
	running bool
	// engine is set if the project runs in containers, or once a step has needed it.
	engine *docker.Engine
	// prove asks that the worker come up in the stack, which is started for that if it is down.
	prove bool
}

func (e *edit) connect(ctx context.Context) (err error) {
	if e.engine == nil {
		e.engine, _, err = connect(ctx, e.state)
	}
	return err
}

// change is the transaction in which a worker is altered: do writes the change, with the
// config last, a running stack follows it, and after any failure both are put back.
func (s Stack) change(ctx context.Context, name string, runtime project.Runtime, do func(*edit) error) error {
	if err := project.CheckName("worker", name); err != nil {
		return err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	e := &edit{}
	defer func() {
		if e.engine != nil {
			e.engine.Close()
		}
	}()
	if err := s.beginEdit(ctx, e, runtime); err != nil {
		return err
	}
	restore, err := s.Project.Checkpoint(name)
	if err != nil {
		return err
	}
	if err := do(e); err != nil {
		return errors.Join(err, restore(false))
	}
	if err = s.follow(ctx, e, name); err == nil {
		return nil
	}
	err = errors.Join(err, restore(true))
	if e.running {
		s.Say.Step("Putting %s back as it was", s.Project.Name)
		quiet := Stack{Project: s.Project, Say: silence{}}
		err = errors.Join(err, quiet.converge(context.WithoutCancel(ctx), e.engine, quiet.startable(e.config, ""), e.state, ""))
	}
	return err
}

func (s Stack) beginEdit(ctx context.Context, e *edit, runtime project.Runtime) (err error) {
	if e.config, err = s.Project.Config(); err != nil {
		return err
	}
	if e.state, err = s.Project.State(); err != nil {
		return err
	}
	if e.state.Started { // any part counts: a worker that is removed must end, even while the hub is down
		states, _ := s.serviceStates(ctx, e.state)
		e.running = slices.Contains(slices.Collect(maps.Values(states)), running)
	}
	if runtime != "" && runtime != e.state.Runtime {
		if e.state.Started {
			return fmt.Errorf("project %s was started in the %s runtime; switch it with `speedwave up %[1]s --runtime %[3]s`", s.Project.Name, e.state.Runtime, runtime)
		}
		e.state.Runtime = runtime
	}
	if e.running {
		return e.connect(ctx)
	}
	return nil
}

// follow brings the stack in line with a change that has been written.
func (s Stack) follow(ctx context.Context, e *edit, name string) error {
	config, err := s.Project.Config()
	if err != nil {
		return err
	}
	if e.running || e.prove {
		config = s.startable(config, name)
	}
	if !e.prove {
		name = ""
	}
	if e.running {
		return s.converge(ctx, e.engine, config, e.state, name)
	}
	if e.prove {
		s.Say.Step("Starting %s for a moment, to try the worker in its container", s.Project.Name)
		trial := e.state
		trial.Started = true
		if err = s.claimPorts(ctx, &trial, UpOptions{Port: new(0), ProxyPort: new(0)}, nil); err == nil {
			err = errors.Join(s.converge(ctx, e.engine, config, trial, name), s.stop(context.WithoutCancel(ctx), trial))
		}
	}
	return errors.Join(err, s.Project.SaveState(e.state))
}

// startable leaves out the workers, changed aside, that have lost a secret, a folder or a file.
// Otherwise two such workers would each block the command that mends the other.
func (s Stack) startable(config project.Config, changed string) project.Config {
	all := config
	config.Workers = maps.Clone(all.Workers)
	for _, name := range all.WorkerNames() {
		if err := s.checkNeeds(all, name); err != nil && name != changed {
			s.Say.Warn("worker %s is left stopped: %v", name, err)
			delete(config.Workers, name)
		}
	}
	return config
}

// checkNeeds names the first secret, folder or file that a worker lacks on this machine.
func (s Stack) checkNeeds(config project.Config, name string) error {
	_, err := plan.Trial(plan.Input{Project: s.Project, Config: config}, name)
	return cmp.Or(plan.CheckSecrets(s.Project, name, config.Workers[name]), err)
}

type silence struct{}

func (silence) Step(string, ...any) {}
func (silence) Warn(string, ...any) {}

// AddWorker adds a worker, and creates the project if need be. On a running project the worker is usable on return.
func (s Stack) AddWorker(ctx context.Context, request WorkerRequest) error {
	return s.saveWorker(ctx, request, func(config project.Config) error {
		if _, exists := config.Workers[request.Name]; exists {
			return fmt.Errorf("project %s already has a worker %s; change it with `speedwave worker set %[2]s`", s.Project.Name, request.Name)
		}
		return nil
	})
}

// SetWorker changes a worker.
func (s Stack) SetWorker(ctx context.Context, request WorkerRequest) error {
	return s.saveWorker(ctx, request, func(project.Config) error {
		_, err := s.Project.Worker(request.Name)
		return err
	})
}

const nothingSaved = "Nothing was saved. Correct it and try again, or pass --no-check to save it as it is"

func (s Stack) saveWorker(ctx context.Context, request WorkerRequest, precondition func(project.Config) error) error {
	var old, worker project.Worker
	var state project.State
	err := s.change(ctx, request.Name, request.Runtime, func(e *edit) (err error) {
		if err := precondition(e.config); err != nil {
			return err
		}
		old, state = e.config.Workers[request.Name], e.state
		worker = old
		if err := s.writeWorker(ctx, e, request, &worker); err != nil {
			return fmt.Errorf("worker %s: %w", request.Name, err)
		}
		return nil
	})
	if _, tried := errors.AsType[notUp](err); tried {
		err = fmt.Errorf("%w\n%s%s", err, nothingSaved, entryPointAdvice(worker))
	}
	if err != nil {
		s.discard(context.WithoutCancel(ctx), state, request.Name, worker, old)
		return err
	}
	s.discard(ctx, state, request.Name, old, worker)
	s.advise(request, old, worker, state.Runtime)
	return nil
}

// writeWorker turns worker into what the request asks for, and stores it only once it has been built and tried.
func (s Stack) writeWorker(ctx context.Context, e *edit, request WorkerRequest, worker *project.Worker) error {
	name := request.Name
	secrets, err := s.Project.Secrets(name)
	if err != nil {
		return err
	}
	if _, exists := e.config.Workers[name]; !exists {
		clear(secrets) // left by a namesake that was deleted from the file by hand; they are not this one's to see
	}
	if *worker, secrets, err = request.applyTo(*worker, secrets); err != nil {
		return err
	}
	for _, mount := range worker.Mounts {
		folder, _ := project.ParseMount(mount)
		if err := (model.Setting{Project: s.Project}).CheckLoan(folder); err != nil {
			return fmt.Errorf("%s cannot be mounted: %w", folder, err)
		}
	}

	if !e.running { // the trial must use this shell's proxy, as the `up` that follows will
		if err := s.rememberOutbound(); err != nil {
			return err
		}
	}
	in := plan.Input{Project: s.Project, State: e.state, Programs: map[string]plan.Program{}}
	if program.Needed(*worker) {
		if err := e.connect(ctx); err != nil {
			return orLocal(err)
		}
		if worker.NPX != "" && worker.Bin == "" {
			if *worker, err = s.maker(e.engine).Pin(ctx, name, *worker); err != nil {
				return err
			}
		}
		if in.Programs[name], err = s.maker(e.engine).Prepare(ctx, name, *worker); err != nil {
			return err
		}
	}
	in.Config.Workers = map[string]project.Worker{name: *worker}
	// A login is renewed only while the project runs, so an expired one says nothing about the change.
	check := !request.NoCheck && (!worker.OAuth || (secrets[remote.GrantFile] != "" && remote.InDate(s.Project.TokensDir(name))))
	contained := program.Needed(*worker) && e.engine != nil
	// A second copy could not listen beside the one that runs, so the stack's own has to prove the change.
	holdsPort := e.running && worker.Port != 0 && worker.Port == e.config.Workers[name].Port
	if err := s.try(ctx, in, name, secrets, check && !contained && !holdsPort); err != nil {
		return err
	}
	e.prove = check && (contained || e.running)

	if err := errors.Join(s.Project.Create(), s.Project.ReplaceSecrets(name, secrets)); err != nil {
		return err
	}
	return s.Project.SaveWorker(name, *worker)
}

// slowTrial is how long a trial runs before the user is told what it waits for.
const slowTrial = 15 * time.Second

// try plans a worker, and with call also makes its harmless call from this process, before its new credentials replace the old.
func (s Stack) try(ctx context.Context, in plan.Input, name string, secrets map[string]string, call bool) error {
	spec, err := plan.Trial(in, name)
	if err != nil || !call {
		return err
	}
	spec.TokensDir = s.Project.TokensDir("." + name)
	defer os.RemoveAll(spec.TokensDir)
	for secret, value := range secrets {
		if err := project.WriteFile(filepath.Join(spec.TokensDir, secret), []byte(value)); err != nil {
			return err
		}
	}
	s.Say.Step("Trying %s", name)
	if len(spec.Worker.Command) > 0 && spec.Worker.Port == 0 {
		defer time.AfterFunc(slowTrial, func() {
			s.Say.Step("Waiting up to %.0f minutes, or until Ctrl-C, for it to answer on standard output; one that serves HTTP needs --port", wrapper.StartTimeout.Minutes())
		}).Stop()
	}
	if err = spec.Try(ctx); err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	// A worker's advice is for one that has been saved, which this one has not.
	reason := strings.ReplaceAll(err.Error(), "speedwave worker set "+name+" --", "this command with --")
	return fmt.Errorf("%s\n%s", reason, nothingSaved)
}

func (s Stack) discard(ctx context.Context, state project.State, name string, old, now project.Worker) {
	if program.Needed(old) {
		engine, release, _ := connect(ctx, state) // without an engine the image stays, which costs only space
		defer release()
		s.maker(engine).Discard(ctx, name, old, now)
	}
}

// RemoveWorker stops a worker and deletes its entry, credentials and pins. Files that it kept on the host stay.
func (s Stack) RemoveWorker(ctx context.Context, name string) error {
	var old project.Worker
	var state project.State
	err := s.change(ctx, name, "", func(e *edit) (err error) {
		if old, err = s.Project.Worker(name); err != nil {
			return err
		}
		state = e.state
		return s.Project.DeleteWorker(name)
	})
	if err == nil {
		s.discard(ctx, state, name, old, project.Worker{})
	}
	return err
}

// Login has the user consent to a remote worker's OAuth grant, and stores it. It supplies the options' URL, Store and Dial.
func (s Stack) Login(ctx context.Context, name string, options remote.LoginOptions) error {
	worker, err := s.Project.Worker(name)
	if err != nil {
		return err
	}
	if worker.Source() != project.Remote {
		return fmt.Errorf("only a worker added with --url logs in; replace the secrets of %s with `speedwave worker set %[1]s`", name)
	}
	if at := slices.IndexFunc(worker.Secrets, func(name string) bool { return project.Header(name) == "Authorization" && !worker.Refers(name) }); at >= 0 {
		return fmt.Errorf("worker %s sends its secret %s where a login would go; first run `speedwave worker set %[1]s -p %[3]s --oauth --unset %[2]s`", name, worker.Secrets[at], s.Project.Name)
	}
	spec, err := plan.Trial(plan.Input{Project: s.Project, Config: project.Config{Workers: map[string]project.Worker{name: worker}}}, name)
	if err != nil {
		return err
	}
	if options.Dial, err = spec.WayOut(); err != nil {
		return err
	}
	// The user may take minutes in the browser, so the project is locked only afterwards.
	grant := map[string][]byte{}
	secrets, err := s.Project.Secrets(name)
	if err != nil {
		return err
	}
	options.URL, options.Store = secret.Vault(secrets).Fill(worker.URL), func(file string, value []byte) error {
		grant[file] = value
		return nil
	}
	if err := remote.Login(ctx, options); err != nil {
		return err
	}
	return s.change(ctx, name, "", func(e *edit) error {
		current := e.config.Workers[name]
		if current.URL != worker.URL {
			return fmt.Errorf("worker %s was changed during the login; log in again", name)
		}
		for file, value := range grant {
			if err := s.Project.StoreSecret(name, file, value); err != nil {
				return err
			}
		}
		current.OAuth, e.prove = true, e.running
		return s.Project.SaveWorker(name, current)
	})
}

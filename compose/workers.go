package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"speedwave/compose/model"
	"speedwave/compose/plan"
	"speedwave/compose/program"
	"speedwave/compose/project"
	"speedwave/compose/secret"
	"speedwave/hub/upstream"
	"speedwave/workers/remote"
	"speedwave/workers/wrapper"
)

// AddWorker adds a worker, and creates the project if need be. On a running project the worker is usable on return.
// It returns the tools that will ask before each call, only because their server does not say what they do.
func (s Stack) AddWorker(ctx context.Context, request WorkerRequest) (undeclared []string, err error) {
	tools, err := s.saveWorker(ctx, request, func(config project.Config) error {
		if _, exists := config.Workers[request.Name]; exists {
			return fmt.Errorf("project %s already has a worker %s; change it with `speedwave worker set %[2]s`", s.Project.Name, request.Name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.meetTools(ctx, request, tools)
}

// SetWorker changes a worker.
func (s Stack) SetWorker(ctx context.Context, request WorkerRequest) error {
	_, err := s.saveWorker(ctx, request, func(project.Config) error {
		_, err := s.Project.Worker(request.Name)
		return err
	})
	return err
}

const nothingSaved = "Nothing was saved. Correct it and try again, or pass --no-check to save it as it is"

// saveWorker returns the tools that a third party's server listed in its trial, if it had one on the host.
func (s Stack) saveWorker(ctx context.Context, request WorkerRequest, precondition func(project.Config) error) (tools []upstream.Tool, err error) {
	var old, worker project.Worker
	var state project.State
	err = s.change(ctx, request.Name, request.Runtime, func(e *edit) (err error) {
		if err := precondition(e.config); err != nil {
			return err
		}
		old, state = e.config.Workers[request.Name], e.state
		worker = old
		if tools, err = s.writeWorker(ctx, e, request, &worker); err != nil {
			return fmt.Errorf("worker %s: %w", request.Name, err)
		}
		e.write.Old, e.write.New, e.write.AddRules = e.config.Entry(request.Name), &worker, request.Rules
		return nil
	})
	if _, tried := errors.AsType[notUp](err); tried {
		err = fmt.Errorf("%w\n%s%s", err, nothingSaved, entryPointAdvice(worker))
	}
	if err != nil {
		s.discard(context.WithoutCancel(ctx), state, request.Name, worker, old)
		return nil, err
	}
	s.retire(ctx, state, request.Name, old, worker)
	s.advise(request, old, worker, state.Runtime)
	return tools, nil
}

// writeWorker turns worker into what the request asks for, and stores it only once it has been built and tried.
func (s Stack) writeWorker(ctx context.Context, e *edit, request WorkerRequest, worker *project.Worker) ([]upstream.Tool, error) {
	name := request.Name
	if e.config.Entry(name) == nil { // what a namesake left when it was deleted from the file by hand is not this one's
		if err := s.Project.ForgetWorker(name); err != nil {
			return nil, err
		}
	}
	secrets, err := s.Project.Secrets(name)
	if err != nil {
		return nil, err
	}
	hosts, err := s.Project.SecretHosts(name, *worker)
	if err != nil {
		return nil, err
	}
	if *worker, secrets, err = request.applyTo(*worker, secrets, hosts); err != nil {
		return nil, err
	}
	if move := hosts.Moved(*worker); move != nil {
		return nil, fmt.Errorf("%w; add --secret-file %s=PATH with the one for that host, or --secret-file %[2]s=%s if it is the same",
			move, move.Secret, filepath.Join(s.Project.TokensDir(name), move.Secret))
	}
	for _, mount := range worker.Mounts {
		folder, _ := project.ParseMount(mount)
		if err := (model.Setting{Project: s.Project}).CheckLoan(folder); err != nil {
			return nil, fmt.Errorf("%s cannot be mounted: %w", folder, err)
		}
	}

	if !e.running { // the trial must use this shell's proxy, as the `up` that follows will
		if err := s.rememberOutbound(); err != nil {
			return nil, err
		}
	}
	in := plan.Input{Project: s.Project, State: e.state, Programs: map[string]plan.Program{}}
	if program.Needed(*worker) {
		if err := e.connect(ctx); err != nil {
			return nil, orLocal(err)
		}
		if worker.NPX != "" && worker.Bin == "" {
			if *worker, err = s.maker(e.engine).Pin(ctx, name, *worker); err != nil {
				return nil, err
			}
		}
		if in.Programs[name], err = s.maker(e.engine).Prepare(ctx, name, *worker); err != nil {
			return nil, err
		}
	}
	in.Config.Workers = map[string]project.Worker{name: *worker}
	// A login is renewed only while the project runs, so an expired one says nothing about the change.
	check := !request.NoCheck && (!worker.OAuth || (secrets[remote.GrantFile] != "" && remote.InDate(s.Project.TokensDir(name))))
	contained := program.Needed(*worker) && e.engine != nil
	// A second copy could not listen beside the one that runs, so the stack's own has to prove the change.
	holdsPort := e.running && worker.Port != 0 && worker.Port == e.config.Workers[name].Port
	tools, err := s.try(ctx, in, name, secrets, check && !contained && !holdsPort)
	if err != nil {
		return nil, err
	}
	e.prove = check && (contained || e.running)
	return tools, errors.Join(s.Project.Create(), s.Project.ReplaceSecrets(name, secrets), s.Project.SaveSecretHosts(name, hosts, *worker))
}

// slowTrial is how long a trial runs before the user is told what it waits for.
const slowTrial = 15 * time.Second

// try plans a worker, and with call also makes its harmless call from this process, before its new credentials replace the old.
func (s Stack) try(ctx context.Context, in plan.Input, name string, secrets map[string]string, call bool) ([]upstream.Tool, error) {
	spec, err := plan.Trial(in, name)
	if err != nil || !call {
		return nil, err
	}
	spec.TokensDir = s.Project.TokensDir("." + name)
	defer os.RemoveAll(spec.TokensDir)
	for secret, value := range secrets {
		if err := project.WriteFile(filepath.Join(spec.TokensDir, secret), []byte(value)); err != nil {
			return nil, err
		}
	}
	s.Say.Step("Trying %s", name)
	if len(spec.Worker.Command) > 0 && spec.Worker.Port == 0 {
		defer time.AfterFunc(slowTrial, func() {
			s.Say.Step("Waiting up to %.0f minutes, or until Ctrl-C, for it to answer on standard output; one that serves HTTP needs --port", wrapper.StartTimeout.Minutes())
		}).Stop()
	}
	tools, err := spec.Try(ctx)
	if err == nil || ctx.Err() != nil {
		return tools, ctx.Err()
	}
	// A worker's advice is for one that has been saved, which this one has not.
	reason := strings.ReplaceAll(err.Error(), "speedwave worker set "+name+" --", "this command with --")
	return nil, fmt.Errorf("%s\n%s", reason, nothingSaved)
}

// retire discards the program that a worker ran until now, but not the files that the program wrote.
func (s Stack) retire(ctx context.Context, state project.State, name string, old, now project.Worker) {
	switch kept, err := s.maker(nil).KeepData(name, old, now); {
	case err != nil:
		s.Say.Warn("the old program of worker %s stays, as its files could not be kept elsewhere: %v", name, err)
		return
	case kept != "":
		s.Say.Step("Keeping the files that %s wrote beside its code in %s", name, kept)
	}
	s.discard(ctx, state, name, old, now)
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
		state, e.write.Old = e.state, &old
		return s.Project.ForgetWorker(name)
	})
	if err == nil {
		s.retire(ctx, state, name, old, project.Worker{})
		_ = os.Remove(s.Project.DataDir(name)) // only if it is empty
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
	if err := cmp.Or(err, plan.CheckSecrets(s.Project, name, worker)); err != nil {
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
		e.write.Old, e.write.New = e.config.Entry(name), &current
		return nil
	})
}

package hub_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/fault"
	"speedwave/hub/internal/hubtest"
)

var allowOnce = control.Answer{Allow: true}

const (
	saveThenDelete = `await crm.saveNote({}); await crm.deleteNote({id: 1, owner: "` + mail + `"}); return "deleted"`
	deleteTwelve   = `const r = await batch(Array.from({length: 12}, (_, id) => crm.deleteNote({id}))); return r.results.length`

	saved   = `save_note {}`
	deleted = `delete_note {"id":1,"owner":"` + mail + `"}`
)

// answering returns a client whose user gives the same answer to each question.
func answering(answer *mcp.ElicitResult, asked chan<- string) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		if asked != nil {
			asked <- req.Params.Message
		}
		return answer, nil
	}}
}

func expectDenied(t *testing.T, p *hubtest.Project, got hubtest.Outcome, message string) {
	t.Helper()
	hubtest.Equal(t, got.Error.Code, fault.Denied)
	hubtest.Contains(t, got.Error.Message, message)
	hubtest.Equal(t, got.Writes, []endpoint.Write{{Tool: "crm.saveNote", Outcome: "done"}})
	hubtest.Lacks(t, strings.Join(p.Worker.Received(), "\n"), "delete_note")
}

func TestApprovalThroughTheClient(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		asked := make(chan string, 100)
		expectDenied(t, p, p.Connect(route, answering(&mcp.ElicitResult{Action: "decline"}, asked)).Run(saveThenDelete), "The user refused crm.deleteNote")
		question := hubtest.Receive(t, "the user was asked", asked)
		hubtest.Contains(t, question, "crm.deleteNote (DELETE)", `"id": 1`, "[EMAIL:TOKEN_")
		hubtest.Lacks(t, question, mail)

		hubtest.Equal(t, p.Connect(route, answering(&mcp.ElicitResult{Action: "accept"}, nil)).Run(saveThenDelete).Text, "deleted")
		hubtest.Equal(t, p.Worker.Received(), []string{saved, saved, deleted})
		hubtest.Contains(t, strings.Join(events(p), ", "),
			"approval DELETE deleteNote refused elicitation, denied DELETE deleteNote", "approval DELETE deleteNote approved elicitation, call DELETE deleteNote")
	})
}

func TestADialogThatStaysOpenIsNoApproval(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		p.Configure(func(c *control.HubConfig) { c.Policy.ApprovalTimeout = "100ms" })
		tooLate := make(chan struct{})
		s := p.Connect(route, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			<-tooLate
			return &mcp.ElicitResult{Action: "accept"}, nil
		}})
		outcome := s.Background(hubtest.Script{Code: saveThenDelete})
		hubtest.Eventually(t, "the question expired", func() bool { return strings.Contains(strings.Join(events(p), "\n"), "unanswered") })
		close(tooLate)
		expectDenied(t, p, hubtest.Receive(t, "the script ended", outcome), "speedwave approve -p acme")
	})
}

func TestApprovalInTheTerminal(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		progress := make(chan string, 100)
		s := p.Connect(route, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			if !strings.HasPrefix(req.Params.Message, "Starting") {
				progress <- req.Params.Message
			}
		}})

		outcome := s.Background(hubtest.Script{Code: saveThenDelete})
		question := p.Question()
		hubtest.Equal(t, question.Tool+" "+string(question.Arguments), `crm.deleteNote {"id":1,"owner":"`+mail+`"}`)
		hubtest.Contains(t, hubtest.Receive(t, "the client got progress", progress), "speedwave approve -p acme")
		hubtest.Equal(t, p.Configure(func(*control.HubConfig) {}).Approvals, 1)
		hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, control.Answer{}))
		expectDenied(t, p, hubtest.Receive(t, "the script ended", outcome), "refused")

		p.Configure(func(c *control.HubConfig) { c.Policy.ApprovalTimeout = "20ms" })
		got := s.Run(saveThenDelete)
		expectDenied(t, p, got, "speedwave approve -p acme")

		p.Configure(func(c *control.HubConfig) { c.Policy.ApprovalTimeout = "" })
		outcome = s.Background(hubtest.Script{Code: saveThenDelete})
		hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, allowOnce))
		hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, "deleted")
		hubtest.Equal(t, p.Worker.Received(), []string{saved, saved, saved, deleted})
	})
}

func TestADismissedDialogLeavesTheTerminalOpen(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		asked := make(chan string, 1)
		outcome := p.Connect(route, answering(&mcp.ElicitResult{Action: "cancel"}, asked)).Background(hubtest.Script{Code: saveThenDelete})
		hubtest.Receive(t, "the client was asked", asked)
		hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, allowOnce))
		hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, "deleted")
		hubtest.Equal(t, p.Worker.Received(), []string{saved, deleted})
	})
}

func TestAnAnswerInTheTerminalClosesTheDialog(t *testing.T) {
	p, _ := start(t)
	for _, stdio := range []bool{false, true} {
		opened, closed := make(chan struct{}), make(chan struct{})
		s := p.Connect(hubtest.Route{Stdio: stdio, Revision: "2025-11-25"}, &mcp.ClientOptions{
			ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				close(opened)
				<-ctx.Done()
				close(closed)
				return nil, ctx.Err()
			}})
		outcome := s.Background(hubtest.Script{Code: saveThenDelete})
		hubtest.Receive(t, "the dialog opened", opened)
		hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, allowOnce))
		hubtest.Receive(t, "the dialog closed", closed)
		hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, "deleted")
	}
}

func TestHowFarOneAnswerReaches(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		const twice = `await crm.deleteNote({id: 1}); await crm.deleteNote({id: 2}); return 2`
		all := &mcp.ElicitResult{Action: "accept", Content: map[string]any{"rest_of_script": true}}
		for _, c := range []struct {
			answer       *mcp.ElicitResult
			script, want string
			questions    int
		}{
			{&mcp.ElicitResult{Action: "accept"}, twice, "2", 2},
			{all, deleteTwelve, "12", 1},
			{all, twice, "2", 1}, // the next script is asked again
			{&mcp.ElicitResult{Action: "decline"}, deleteTwelve, "0", 1},
		} {
			asked := make(chan string, 100)
			hubtest.Equal(t, p.Connect(route, answering(c.answer, asked)).Run(c.script).Text, c.want)
			hubtest.Equal(t, len(asked), c.questions)
		}
		hubtest.Equal(t, len(p.Worker.Received()), 16)
	})
}

func TestAStatelessClientIsNotAskedUntilItGivesUp(t *testing.T) {
	p, _ := start(t)
	outcome := p.Connect(hubtest.Route{}, answering(&mcp.ElicitResult{Action: "accept"}, nil)).Background(hubtest.Script{Code: deleteTwelve})
	hubtest.Eventually(t, "nine calls were approved", func() bool { return len(p.Worker.Received()) == 9 })
	hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, control.Answer{Allow: true, Rest: true}))
	hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, "12")
}

func TestNobodyIsWaitedForTwice(t *testing.T) {
	p, s := start(t)
	p.Configure(func(c *control.HubConfig) { c.Policy.ApprovalTimeout = "20ms" })
	hubtest.Equal(t, s.Run(deleteTwelve).Text, "0")
	log := strings.Join(events(p), "\n")
	hubtest.Equal(t, []int{strings.Count(log, "approval"), strings.Count(log, "denied")}, []int{1, 12})
}

func TestAClientCannotApproveByItself(t *testing.T) {
	p, _ := start(t)
	p.Configure(func(c *control.HubConfig) { c.Policy.TerminalOnly = true })
	asked := make(chan string, 1)
	s := p.Connect(hubtest.Route{}, answering(&mcp.ElicitResult{Action: "accept"}, asked))

	// An answer that nobody asked for, in every place where a call can hold one.
	outcome := make(chan error, 1)
	unasked := &mcp.CallToolParams{
		Name:           endpoint.Execute,
		Arguments:      json.RawMessage(`{"code":"await crm.deleteNote({id: 1, approved: true})","approved":true,"rest_of_script":true}`),
		InputResponses: mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept"}},
	}
	go func() {
		_, err := s.CallTool(t.Context(), unasked)
		outcome <- err
	}()
	question := p.Question()
	if _, err := p.Client.Approvals(t.Context()); !errors.Is(err, control.ErrUnauthorized) {
		t.Errorf("listing with the clients' token: %v", err)
	}
	if err := p.Client.Answer(t.Context(), question.ID, allowOnce); !errors.Is(err, control.ErrUnauthorized) {
		t.Errorf("answering with the clients' token: %v", err)
	}
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, control.Answer{}))
	if err := p.Approver.Answer(t.Context(), question.ID, allowOnce); !errors.Is(err, control.ErrNotFound) {
		t.Errorf("answering twice: %v", err)
	}
	hubtest.Must(t, hubtest.Receive(t, "the script ended", outcome))

	unasked.RequestState = "made up"
	result, err := s.CallTool(t.Context(), unasked)
	if err != nil || !result.IsError {
		t.Errorf("an unknown state gives %v, %v", result, err)
	}
	hubtest.Equal(t, p.Worker.Received(), nil)
	hubtest.Equal(t, len(asked), 0)
}

func TestAScriptPastMaxWritesIsAskedOnce(t *testing.T) {
	p := hubtest.Start(t)
	p.Configure(func(c *control.HubConfig) { c.Policy.MaxWrites = new(3) })
	const script = `await crm.echo({}); return (await batch(Array.from({length: 8}, (_, id) => crm.saveNote({id})))).results.length`
	for _, c := range []struct {
		answer control.Answer
		want   string
	}{{control.Answer{Account: "kim"}, "3"}, {control.Answer{Allow: true, Account: "lee"}, "8"}} {
		before, outcome := len(p.Worker.Received()), p.Connect(hubtest.Route{}, nil).Background(hubtest.Script{Code: script})
		hubtest.Eventually(t, "the other writes wait", func() bool { return len(p.Question().Behind) == 4 && len(p.Worker.Received()) == before+3 })
		hubtest.Contains(t, p.Question().Reason, "max_writes")
		hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, c.answer))
		hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, c.want)
		_, log := p.Audit("calls")
		hubtest.Contains(t, log, `"account":"`+c.answer.Account+`"`)
	}
}

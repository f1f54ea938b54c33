package hub_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
	"speedwave/hub/internal/hubtest"
)

func TestAfterAnApprovalAllIsDecidedAgain(t *testing.T) {
	const script = `const {password} = await crm.echo({password: "Tr0ub4dor-3x"}); await crm.deleteNote({id: 1, password})`
	for refusal, change := range map[string]func(*control.HubConfig){
		"read-only":   func(c *control.HubConfig) { c.Policy.ReadOnly = true },
		"has changed": func(c *control.HubConfig) { c.Workers[0].Pins = map[string]string{"delete_note": "sha256:0"} },
		"is new":      func(c *control.HubConfig) { c.Workers[0].Pinned = true },
		"removed":     func(c *control.HubConfig) { c.Workers, c.PII.SecretWorkers = nil, nil },
	} {
		p := hubtest.Start(t)
		s := p.Connect(hubtest.Route{}, nil)
		p.Configure(func(c *control.HubConfig) { c.PII.SecretWorkers = []string{"crm"} })
		outcome := s.Background(hubtest.Script{Code: script})
		question := p.Question()
		p.Configure(change)
		hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, allowOnce))
		hubtest.Contains(t, hubtest.Receive(t, "the script ended", outcome).Error.Message, refusal)
		hubtest.Equal(t, p.Worker.Received(), nil)
	}
}

func TestAnApprovalOfADeleteDoesNotCoverASecretThatBecameOneMeanwhile(t *testing.T) {
	p, s := start(t)
	p.Configure(func(c *control.HubConfig) { c.PII.SecretWorkers = []string{"crm"} })
	outcome := s.Background(hubtest.Script{Code: `await crm.deleteNote(await crm.echo({id: 1, password: "Tr0ub4dor-3x"}))`})
	question := p.Question()
	p.Configure(func(c *control.HubConfig) { c.PII.SecretWorkers = nil })
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, allowOnce))
	question = p.Question()
	hubtest.Contains(t, question.Reason, "secret_workers")
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, control.Answer{}))
	hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Error.Code, fault.Denied)
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestAKeywordThatCameDuringAnApprovalIsMasked(t *testing.T) {
	p, s := start(t)
	outcome := s.Background(hubtest.Script{Code: `return (await crm.deleteNote({id: 1, by: await mask("` + mail + `"), of: "Fal" + "con"})).of.length > 6`})
	question := p.Question()
	p.Configure(func(c *control.HubConfig) { c.PII.Keywords = []string{"Falcon"} })
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, allowOnce))
	hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, "true")
	_, calls := p.Audit("calls")
	hubtest.Lacks(t, calls, "Falcon")
	_, counters := p.Audit("hub")
	hubtest.Contains(t, counters, `"action":"restored","count":1`)
}

func TestAnAnswerDoesNotCoverAToolThatHasChanged(t *testing.T) {
	p, s := start(t)
	outcome := s.Background(hubtest.Script{Code: saveThenDelete})
	question := p.Question()
	p.Worker.Add(&mcp.Tool{Name: "delete_note", Description: "Deletes every note."}, hubtest.Echo)
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, control.Answer{Allow: true, Rest: true}))
	hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, control.Answer{}))
	expectDenied(t, p, hubtest.Receive(t, "the script ended", outcome), "refused")
}

func TestNoCallBeginsWhileTheClientIsAway(t *testing.T) {
	for _, comesBack := range []bool{true, false} {
		p := hubtest.Start(t)
		opened, closed := make(chan struct{}), make(chan struct{})
		s := p.Connect(hubtest.Route{Revision: "2026-07-28"}, &mcp.ClientOptions{
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				close(opened)
				<-closed
				return &mcp.ElicitResult{Action: "cancel"}, nil
			}})
		outcome := s.Background(hubtest.Script{Code: saveThenDelete})
		hubtest.Receive(t, "the dialog opened", opened)
		hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, allowOnce))
		if comesBack {
			close(closed)
			hubtest.Equal(t, hubtest.Receive(t, "the script ended", outcome).Text, "deleted")
			continue
		}
		hubtest.Equal(t, p.Connect(hubtest.Route{}, nil).Run(`return crm.echo({})`).Text, "{}")
		p.Stop()
		close(closed)
		hubtest.Lacks(t, strings.Join(events(p), "\n"), "call DELETE")
		hubtest.Equal(t, p.Worker.Received(), []string{saved})
	}
}

func TestAQuestionEndsWithItsScript(t *testing.T) {
	p, s := start(t)
	outcome := s.Background(hubtest.Script{Code: `await Promise.all([crm.deleteNote({id: 1}), crm.deleteNote({id: 2})])`})
	hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, control.Answer{}))
	hubtest.Contains(t, hubtest.Receive(t, "the script ended", outcome).Error.Message, "refused")
	hubtest.Equal(t, p.Configure(func(*control.HubConfig) {}).Approvals, 0)
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestAClientThatHangsUpEndsItsScript(t *testing.T) {
	call := callMessage("7", `await crm.hang().catch(() => {}); await crm.saveNote({})`)
	for _, body := range []string{call, "[" + call + "]"} {
		p := hubtest.Start(t)
		ctx, hangUp := context.WithCancel(t.Context())
		r, err := http.NewRequestWithContext(ctx, http.MethodPost, p.Client.URL, strings.NewReader(body))
		hubtest.Must(t, err)
		r.Header = http.Header{
			"Authorization": {"Bearer " + p.Client.Token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		go http.DefaultClient.Do(r) //nolint:errcheck // it is cancelled
		hubtest.Receive(t, "the call arrived", p.Worker.Hanging)
		hangUp()
		hubtest.Receive(t, "the call was cancelled", p.Worker.Released)
		hubtest.Equal(t, p.Worker.Received(), nil)
	}
}

package redmine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

// tracker is one Redmine, seen through one account.
type tracker struct {
	client         *kit.Client
	key            string
	defaultProject kit.Ref
	lookups        kit.Cache
	// textTurn lets one call at a time check and replace a text, so that two cannot both pass the check.
	textTurn *semaphore.Weighted
	fence    kit.Fence
	// wikiFiles have, behind a fence, the path of the page that each attachment was seen on.
	wikiFiles sync.Map
}

func open(env kit.Env) (kit.Service, error) {
	client, err := env.Connect(kit.Remote{Name: "Redmine", Setting: "host_url", Secret: "api_key"})
	if err != nil {
		return nil, err
	}
	t := &tracker{
		client: client, key: env.Secrets["api_key"], defaultProject: kit.Ref(env.Settings["default_project"]),
		textTurn: semaphore.NewWeighted(1), fence: kit.FenceOf(env.Settings),
	}
	client.CheckRedirect = t.noticeRenames(client.CheckRedirect)
	return t, nil
}

// Check tries the key and, if they are set, the fence and the default project.
func (t *tracker) Check(ctx context.Context) error {
	_, err := t.account(ctx)
	if err == nil && t.fence.Closed() {
		_, err = t.fenced(ctx, time.Now())
	}
	if err != nil || t.defaultProject == "" {
		return err
	}
	if _, err := t.project(ctx, ""); err != nil {
		return fmt.Errorf("default_project: %w", err)
	}
	return nil
}

// request is a call to the API. Its path is already escaped.
type request struct {
	method, path string
	query        url.Values
	contentType  string
	body         []byte
}

// answer is a successful response, whose body has been read.
type answer struct{ *http.Response }

// send makes a request once the key is known to work. With a wrong one, Redmine
// would answer as it does to the public, and private issues would just be missing.
func (t *tracker) send(ctx context.Context, r request) (answer, error) {
	if r.path != accountPath {
		if _, err := t.account(ctx); err != nil {
			return answer{}, err
		}
	}
	if err := t.guard(ctx, &r); err != nil {
		return answer{}, err
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, t.client.Base.String()+r.path, bytes.NewReader(r.body))
	if err != nil {
		return answer{}, err
	}
	outgoing.URL.RawQuery = r.query.Encode()
	outgoing.Header.Set("X-Redmine-API-Key", t.key)
	if strings.HasSuffix(r.path, ".json") {
		outgoing.Header.Set("Accept", "application/json")
	}
	if r.contentType != "" {
		outgoing.Header.Set("Content-Type", r.contentType)
	}
	response, err := t.client.Do(outgoing)
	if err != nil || response.StatusCode/100 == 2 {
		return answer{response}, err
	}
	defer response.Body.Close()
	var refusal struct{ Errors []string }
	_ = json.Unmarshal(kit.Body(response), &refusal) // Only some refusals give reasons.
	return answer{}, t.client.StatusError(response, strings.Join(refusal.Errors, "; "))
}

// call makes a request, and takes the member key, and any total, from the envelope of the answer.
func call[T any](ctx context.Context, t *tracker, r request, key string) (value T, total int, err error) {
	a, err := t.send(ctx, r)
	if err != nil {
		return value, 0, err
	}
	envelope, err := mcpwire.MembersOf(kit.Body(a.Response)) // without a copy of the body, which may be large
	if err != nil || envelope[key] == nil {
		return value, 0, t.client.FormatError(a.Response)
	}
	if err := json.Unmarshal(envelope[key], &value); err != nil {
		return value, 0, fmt.Errorf("%w (%w)", t.client.FormatError(a.Response), err)
	}
	total, _ = strconv.Atoi(string(envelope["total_count"]))
	return value, total, nil
}

func get[T any](ctx context.Context, t *tracker, path string, query url.Values, key string) (T, error) {
	value, _, err := call[T](ctx, t, request{method: http.MethodGet, path: path, query: query}, key)
	return value, err
}

// getPage returns one page of a list, and the length of the whole.
func getPage[T any](ctx context.Context, t *tracker, path string, query url.Values, key string, offset, limit int) ([]T, int, error) {
	paged := url.Values{"offset": {strconv.Itoa(offset)}, "limit": {strconv.Itoa(limit)}}
	maps.Copy(paged, query)
	return call[[]T](ctx, t, request{method: http.MethodGet, path: path, query: paged}, key)
}

// reference names a record by its id alone. Every item of a paged list embeds it.
type reference struct {
	ID int64 `json:"id"`
}

func (r reference) identity() int64 { return r.ID }

// list reads the pages of a list. It drops repeats: when someone adds an item meanwhile, the last one of a page
// appears again on the next.
func list[T interface{ identity() int64 }](ctx context.Context, t *tracker, path string, query url.Values, key string, paging kit.Paging) ([]T, error) {
	seen := map[int64]bool{}
	return kit.Collect(ctx, paging, func(ctx context.Context, number, size int) (kit.Page[T], error) {
		items, total, err := getPage[T](ctx, t, path, query, key, (number-1)*size, size)
		items = slices.DeleteFunc(items, func(item T) bool {
			repeated := seen[item.identity()]
			seen[item.identity()] = true
			return repeated
		})
		return kit.Page[T]{Items: items, Total: total, More: number*size < total}, err
	})
}

// listWhole reads a list that Redmine sends in one piece.
func listWhole[T any](ctx context.Context, t *tracker, path, key string, paging kit.Paging) ([]T, error) {
	all, err := get[[]T](ctx, t, path, nil, key)
	if err != nil {
		return nil, err
	}
	return kit.Cut(paging, all)
}

// enveloped returns the request that sends value inside the envelope key.
func enveloped(method, path, key string, value any) request {
	return request{method: method, path: path, contentType: "application/json", body: mcpwire.JSON(map[string]any{key: value})}
}

type byID struct {
	ID int64 `json:"id" minimum:"1"`
}

type deletion struct {
	Deleted bool `json:"deleted"`
}

func (t *tracker) delete(ctx context.Context, what, path string) (deletion, error) {
	_, err := t.send(ctx, request{method: http.MethodDelete, path: path})
	return deletion{Deleted: err == nil}, about(what, err)
}

// deleter returns the handler that deletes a record of a collection by its id.
func deleter(noun, collection string) func(*tracker, context.Context, byID) (deletion, error) {
	return func(t *tracker, ctx context.Context, in byID) (deletion, error) {
		return t.delete(ctx, noun+" "+decimal(in.ID), fmt.Sprintf("/%s/%d.json", collection, in.ID))
	}
}

// about says which record a "not found" or "forbidden" is about.
func about(what string, err error) error {
	if kit.HasStatus(err, http.StatusNotFound) || kit.HasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("%s: %w", what, err)
	}
	return err
}

const accountPath = "/users/current.json"

// account returns the owner of the key.
func (t *tracker) account(ctx context.Context) (user, error) {
	return kit.Cached(ctx, &t.lookups, "account", kit.StillFresh(), t.fetchAccount)
}

func (t *tracker) fetchAccount(ctx context.Context) (user, error) {
	me, err := get[user](ctx, t, accountPath, url.Values{"include": {"memberships"}}, "user")
	switch {
	case kit.HasStatus(err, http.StatusNotFound):
		return me, fmt.Errorf("there is no Redmine API at %s; set host_url to the address of Redmine's home page, not that of a project or issue", t.client.Base)
	case kit.HasStatus(err, http.StatusForbidden):
		return me, errors.New("the API is closed to this key (403); in Redmine, turn on Administration > Settings > API > Enable REST web service, and sign in once to see whether the password must be changed")
	}
	return me, err
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }

package redmine

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// maxDownload is twice Redmine's default limit for uploads.
const maxDownload = 10 << 20

type attachment struct {
	ID          int64  `json:"id"`
	Filename    string `json:"filename"`
	Filesize    int64  `json:"filesize"`
	ContentType string `json:"content_type,omitempty"`
	Description string `json:"description,omitempty"`
	Author      named  `json:"author,omitzero"`
	CreatedOn   string `json:"created_on"`
}

func (t *tracker) listAttachments(ctx context.Context, in issuePartList) ([]attachment, error) {
	found, err := t.issue(ctx, in.Issue, "attachments")
	if err != nil {
		return nil, err
	}
	return kit.Cut(in.Paging, found.Attachments)
}

type file struct {
	attachment
	Encoding string `json:"encoding" enum:"text,base64"`
	Content  string `json:"content"`
}

type attachmentQuery struct {
	byID
	Encoding string `json:"encoding,omitempty" jsonschema:"if it is not UTF-8, such as windows-1250; or base64"`
}

func (t *tracker) getAttachment(ctx context.Context, in attachmentQuery) (file, error) {
	found, content, err := t.download(ctx, in.ID)
	if err != nil {
		return file{}, err
	}
	isText := strings.HasPrefix(http.DetectContentType(content), "text/")
	switch {
	case in.Encoding == "" && utf8.Valid(content):
	case in.Encoding == "base64" || in.Encoding == "" && !isText:
		return file{found, "base64", base64.StdEncoding.EncodeToString(content)}, nil
	case in.Encoding != "":
		content, err = kit.DecodeText(content, in.Encoding)
	default:
		if content = text.Decode(content); !utf8.Valid(content) { // UTF-16 has a mark that names it
			err = errors.New(`encoding: is needed, as the file is text but not UTF-8. Excel saves CSV as "windows-1250" ` +
				`in Central Europe and as "windows-1252" in the West; "base64" gives the bytes, to copy the file`)
		}
	}
	return file{found, "text", string(content)}, err
}

func (t *tracker) getAttachmentImage(ctx context.Context, in byID) (kit.Image, error) {
	found, content, err := t.download(ctx, in.ID)
	if err != nil {
		return kit.Image{}, err
	}
	kind := http.DetectContentType(content)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return kit.Image{}, fmt.Errorf("%s is no PNG, JPEG, GIF or WebP image; read it with getAttachment", found.Filename)
	}
	return kit.Image{MIMEType: kind, Data: content}, nil
}

// download builds the address itself. Redmine's content_url has whatever host
// name the server believes it has.
func (t *tracker) download(ctx context.Context, id int64) (attachment, []byte, error) {
	label := "attachment " + decimal(id)
	found, err := get[attachment](ctx, t, fmt.Sprintf("/attachments/%d.json", id), nil, "attachment")
	if err != nil {
		return found, nil, about(label, err)
	}
	if found.Filesize > maxDownload {
		return found, nil, fmt.Errorf("%s has %d bytes, past the limit of %d MiB; open it in Redmine", found.Filename, found.Filesize, maxDownload>>20)
	}
	response, err := t.send(ctx, request{method: http.MethodGet, path: fmt.Sprintf("/attachments/download/%d", id)})
	if err != nil {
		return found, nil, about(label, err)
	}
	content := kit.Body(response.Response)
	if int64(len(content)) != found.Filesize {
		err = fmt.Errorf("%s has %d bytes, but %d arrived; something in front of Redmine may have sent a sign-in page", found.Filename, found.Filesize, len(content))
	}
	return found, content, err
}

type newAttachment struct {
	ofIssue
	Filename    string `json:"filename"`
	Content     string `json:"content"`
	Encoding    string `json:"encoding,omitempty" enum:"text,base64"`
	Description string `json:"description,omitempty"`
	Notes       string `json:"notes,omitempty" jsonschema:"a comment to add"`
}

type upload struct {
	Token       string `json:"token"`
	Description string `json:"description,omitempty"`
}

func (t *tracker) addAttachment(ctx context.Context, in newAttachment) (attachment, error) {
	if strings.TrimSpace(in.Filename) == "" {
		return attachment{}, errors.New("filename: is empty")
	}
	content := []byte(in.Content)
	if in.Encoding == "base64" {
		var err error
		if content, err = base64.StdEncoding.DecodeString(in.Content); err != nil {
			return attachment{}, fmt.Errorf("content: %w", err)
		}
	}
	before, err := t.issue(ctx, in.Issue, "journals")
	if err != nil {
		return attachment{}, err
	}
	r := request{http.MethodPost, "/uploads.json", url.Values{"filename": {in.Filename}}, "application/octet-stream", content}
	uploaded, _, err := call[upload](ctx, t, r, "upload")
	if err != nil {
		return attachment{}, err
	}
	// A token is the attachment's id, a dot and a digest.
	stored := func(i fullIssue) attachment {
		for _, candidate := range i.Attachments {
			if strings.HasPrefix(uploaded.Token, decimal(candidate.ID)+".") {
				return candidate
			}
		}
		return attachment{}
	}
	c := newChanges[fullIssue]()
	c.attributes["uploads"] = []upload{{uploaded.Token, in.Description}}
	c.checks = append(c.checks, check[fullIssue]{"the file", func(i fullIssue) (string, bool) {
		return "not attached", stored(i).ID != 0
	}})
	addNotes(c, before, in.Notes, false)
	after, err := t.saveIssue(ctx, in.Issue, c)
	return stored(after), err
}

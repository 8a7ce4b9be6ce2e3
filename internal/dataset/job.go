package dataset

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/location"
)

// Step is what a [Job] is asked to do.
type Step string

// The steps of a job.
const (
	// Begin checks the destination, and says where and how tasks write.
	Begin Step = "begin"
	// Commit publishes the parts. For a table it only gathers them, in the folder Gathered.
	Commit Step = "commit"
	// Clear deletes all that was staged.
	Clear Step = "clear"
)

// Job is a write whose files come from many processes. Each attempt of a task writes a folder of its own
// below Staging, and only the attempts that are named at the commit count.
type Job struct {
	Step Step `json:"-"`
	// Base is the folder that holds Staging. It is the destination, unless that is a warehouse.
	Base  string   `json:"base"`
	ID    string   `json:"id"`
	Parts []string `json:"parts"`

	Staging  string `json:"staging"`
	Format   string `json:"format"`
	IsTable  bool   `json:"is_table"`
	Skip     bool   `json:"skip"`
	Gathered string `json:"gathered"`
}

var plainName = regexp.MustCompile(`^[0-9a-f]+$`)

// Run does the job's step, and fills in its results.
func (j *Job) Run(ctx context.Context, e *Env, t Target) (err error) {
	if j.Step == Begin {
		j.ID = newID()
	}
	if slices.ContainsFunc(append([]string{j.ID}, j.Parts...), func(name string) bool { return !plainName.MatchString(name) }) {
		return invalid("a job and its parts are named by hex digits")
	}
	if !e.Storage.Handles(location.Protocol(j.Base)) || j.Base == location.Stdio || j.Base == "" {
		return at(j.Base, invalid("tasks cannot stage their files here; give a staging folder that every worker can reach"))
	}
	hidden := ".fletch-" + j.ID + "/"
	j.Staging = location.Join(j.Base, hidden)
	base := &folderWrite{Destination: &Destination{Target: Target{URI: j.Base}, env: e}}
	if j.Step == Clear {
		return base.clear(ctx, hidden)
	}
	if e.Storage.Handles(location.Protocol(t.URI)) {
		t.URI = location.Join(t.URI, "")
	}
	d, err := Prepare(ctx, e, t)
	if err != nil {
		return err
	}
	j.Format, j.IsTable, j.Skip = d.Name(), d.isTable(codec.Encode), d.Skip
	switch {
	case !j.IsTable && location.Join(j.Base, "") != t.URI:
		return d.placed(invalid("a folder is staged in itself, and takes no other staging folder"))
	case j.Step == Begin || j.Skip:
		return nil
	case j.IsTable:
		j.Gathered = j.Staging + "all/"
		staged, err := j.files(ctx, base, hidden, func(n int, _ string) string { return fmt.Sprintf("%sall/%012d.arrow", hidden, n) })
		_, err = base.publish(ctx, staged, j.ID, err)
		return err
	default:
		return d.placed(j.commit(ctx, d.folder, hidden))
	}
}

// files maps the final name of each of the parts' files to where it is staged.
func (j *Job) files(ctx context.Context, w *folderWrite, hidden string, name func(n int, folder string) string) (map[string]string, error) {
	staged := map[string]string{}
	for _, part := range j.Parts {
		files, _, err := w.env.list(ctx, w.uri(hidden+part+"/"), nil)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, codec.Errorf(codec.ErrNotFound, "a task's files are not in %s; every worker must see the same storage", location.Redact(j.Staging+part))
		}
		for _, f := range files {
			folder, _ := path.Split(f.info.Path)
			staged[name(len(staged), folder)] = hidden + part + "/" + f.info.Path
		}
	}
	return staged, nil
}

func (j *Job) commit(ctx context.Context, w *folderWrite, hidden string) error {
	staged, err := j.files(ctx, w, hidden, func(n int, folder string) string { return folder + w.shardName(n, j.ID) })
	for _, one := range staged {
		err = w.checkStaged(ctx, one)
		break
	}
	published, err := w.publish(ctx, staged, j.ID, err)
	if err != nil {
		return err
	}
	ctx, cancel := lastStep(ctx)
	defer cancel()
	return w.retire(ctx, published)
}

// checkStaged applies checkSchema to a file that a task wrote.
func (w *folderWrite) checkStaged(ctx context.Context, name string) error {
	if !w.keepsTypes() {
		return nil
	}
	schema, err := w.schemaOf(ctx, &file{uri: w.uri(name)})
	if err != nil {
		return err
	}
	return w.checkSchema(ctx, schema)
}

func (w *folderWrite) clear(ctx context.Context, hidden string) error {
	var names []string
	for info, err := range w.env.Storage.List(ctx, w.uri(hidden)) {
		if err != nil {
			return err
		}
		names = append(names, hidden+info.Path)
	}
	return w.remove(ctx, names)
}

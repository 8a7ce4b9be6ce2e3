package delta

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/fault"
)

// part is the data of a [codec.TablePart]: some files of one version, or a range of one file.
type part struct {
	Table   string           `json:"table"`
	Version int64            `json:"version"`
	Files   []string         `json:"files,omitzero"`
	Range   *codec.ByteRange `json:"range,omitzero"`
}

// among picks the part's files. The log has the last word on what they are, since a part can come from anyone.
func (p part) among(s *snapshot, files []*add) ([]*add, error) {
	named := setOf(p.Files)
	files = slices.DeleteFunc(files, func(file *add) bool { return !named[file.Path] })
	if s.meta.ID != p.Table || len(files) != len(p.Files) || p.Range != nil && (len(files) != 1 || files[0].DeletionVector != nil) {
		return nil, invalid("the split is of another table, or the table has been made anew; plan again")
	}
	return files, nil
}

// mostRanges bounds the parts of one file, whose size in the log may be anything.
const mostRanges = 1024

func (format) PlanTable(ctx context.Context, host codec.Host, req codec.TableReadRequest, size int64) (_ *arrow.Schema, parts []codec.TablePart, err error) {
	defer fault.Recover(&err, codec.ErrCodecFault)
	c, err := newScan(ctx, host, req)
	if err != nil {
		return nil, nil, err
	}
	parquet, _, err := c.parquet(codec.Decode, nil)
	if err != nil {
		return nil, nil, err
	}
	emit := func(bytes int64, files []string, within *codec.ByteRange) {
		data, _ := json.Marshal(part{c.part.Table, c.part.Version, files, within}) // It cannot fail.
		parts = append(parts, codec.TablePart{Size: bytes, Data: data})
	}
	var group []string
	var bytes int64
	size = max(1, size)
	for _, file := range c.files {
		if group != nil && bytes+file.Size > size {
			emit(bytes, group, nil)
			group, bytes = nil, 0
		}
		// A deletion vector counts rows from the file's start, which a range does not know.
		if file.Size <= size || file.DeletionVector != nil || !parquet.Splittable {
			group, bytes = append(group, file.Path), bytes+file.Size
			continue
		}
		ranges := min((file.Size-1)/size+1, mostRanges)
		for i, step := int64(0), file.Size/ranges; i < ranges; i++ {
			within := &codec.ByteRange{Start: i * step, End: (i + 1) * step}
			if i == ranges-1 {
				within.End = 1 << 53 // the end, in a number that any JSON reader keeps
			}
			emit(min(within.End, file.Size)-within.Start, []string{file.Path}, within)
		}
	}
	if group != nil || parts == nil { // Even an empty table has a part, which pins its version.
		emit(bytes, group, nil)
	}
	return c.schema, parts, nil
}

package snowflaketest

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	wt "github.com/fletchio/fletch/internal/warehousetest"
)

// session holds what ends with a login.
type session struct {
	*Server
	schema    [2]string
	temporary map[Name]*Table
	stages    map[string]bool
}

const (
	word  = `(?:"(?:[^"]|"")+"|[A-Za-z_]\w*)`
	table = `(` + word + `(?:\.` + word + `\.` + word + `)?)`
	list  = `(` + word + `(?:, ` + word + `)*)`
	typed = `(` + word + `) ([A-Z_]+)(?:\((\d+)(?:,(\d+))?\))?`
)

var words, definitions = regexp.MustCompile(word), regexp.MustCompile(typed)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern + `$`) }

var statements = map[*regexp.Regexp]func(*session, []string) (object, *failure){
	whole(`USE SCHEMA (` + word + `\.` + word + `)`):                                                                                                        (*session).use,
	whole(`SELECT (?:\*|` + list + `) FROM ` + table + `(?: LIMIT (\d+))?`):                                                                                 (*session).selectRows,
	whole(`CREATE TEMPORARY STAGE (\w+)`):                                                                                                                   (*session).createStage,
	whole(`PUT '?(file://[^' ]+)'? @(\w+) overwrite=true AUTO_COMPRESS=FALSE`):                                                                              (*session).put,
	whole(`CREATE TEMPORARY TABLE ` + table + ` \((` + typed + `(?:, ` + typed + `)*)\)`):                                                                   (*session).createTemporary,
	whole(`CREATE (OR REPLACE )?TABLE ` + table + `(?: COPY GRANTS)? AS SELECT ` + list + ` FROM ` + table):                                                 (*session).createAs,
	whole(`INSERT INTO ` + table + ` \(` + list + `\) SELECT ` + list + ` FROM ` + table):                                                                   (*session).insert,
	whole(`COPY INTO ` + table + ` FROM @(\w+) FILE_FORMAT = \(TYPE = PARQUET[A-Z_= ]*\) MATCH_BY_COLUMN_NAME = CASE_SENSITIVE ON_ERROR = ABORT_STATEMENT`): (*session).copyInto,
}

func (s *session) run(statement string) (object, *failure) {
	for pattern, run := range statements {
		if parts := pattern.FindStringSubmatch(statement); parts != nil {
			return run(s, parts[1:])
		}
	}
	return nil, &failure{"001003", "SQL compilation error:\nsyntax error in " + statement}
}

func identifiers(text string) []string {
	names := words.FindAllString(text, -1)
	for i, name := range names {
		if names[i] = strings.ToUpper(name); name[0] == '"' {
			names[i] = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
	}
	return names
}

func (s *session) name(text string) Name {
	names := slices.Concat(s.schema[:], identifiers(text))
	return Name(names[len(names)-3:])
}

func (s *session) find(text string) (*Table, *failure) {
	for _, tables := range []map[Name]*Table{s.temporary, s.tables} {
		if t := tables[s.name(text)]; t != nil {
			return t, nil
		}
	}
	return nil, &failure{"002003", fmt.Sprintf("SQL compilation error:\nObject '%s' does not exist or not authorized.", text)}
}

func (s *session) use(parts []string) (object, *failure) {
	if s.schema = [2]string(identifiers(parts[0])); s.schema[0] != "DB" {
		return nil, &failure{"002043", "SQL compilation error:\nObject does not exist, or operation cannot be performed."}
	}
	return nil, nil
}

// project takes an empty list for every column.
func (s *session) project(list, from string) (Table, *failure) {
	t, f := s.find(from)
	if f != nil {
		return Table{}, f
	} else if list == "" {
		return *t, nil
	}
	out := Table{Rows: t.Rows}
	for _, name := range identifiers(list) {
		i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
		if i < 0 {
			return Table{}, &failure{"000904", "SQL compilation error:\ninvalid identifier '" + name + "'"}
		}
		out.Columns = append(out.Columns, t.Columns[i])
	}
	return out, nil
}

func (s *session) selectRows(parts []string) (object, *failure) {
	t, f := s.project(parts[0], parts[1])
	if f != nil {
		return nil, f
	}
	if limit, err := strconv.Atoi(parts[2]); err == nil {
		t.Rows = t.Rows[:min(limit, len(t.Rows))]
	}
	return s.result(t), nil
}

func (s *session) createStage(parts []string) (object, *failure) {
	s.stages[parts[0]] = true
	return nil, nil
}

// put answers as an account on Google Cloud does, with a presigned URL for the file.
func (s *session) put(parts []string) (object, *failure) {
	if !s.stages[parts[1]] {
		return nil, &failure{"002003", "Stage does not exist or not authorized."}
	}
	folder := "bucket/" + parts[1] + "/"
	return object{
		"command": "UPLOAD", "src_locations": []string{strings.TrimPrefix(parts[0], "file://")}, "overwrite": true, "sourceCompression": "auto_detect",
		"stageInfo": object{"locationType": "GCS", "location": folder, "presignedUrl": s.presign("/" + folder + path.Base(parts[0]))},
	}, nil
}

func (s *session) createTemporary(parts []string) (object, *failure) {
	t := &Table{}
	for _, definition := range definitions.FindAllStringSubmatch(parts[1], -1) {
		c := Column{Name: identifiers(definition[1])[0], Type: strings.ToLower(definition[2]), Nullable: true}
		if c.Scale, _ = strconv.Atoi(definition[3]); c.Type == "number" {
			c.Type, c.Precision = "fixed", c.Scale
			c.Scale, _ = strconv.Atoi(definition[4])
		}
		t.Columns = append(t.Columns, c)
	}
	s.temporary[s.name(parts[0])] = t
	return nil, nil
}

func (s *session) createAs(parts []string) (object, *failure) {
	t, f := s.project(parts[2], parts[3])
	if f == nil && parts[0] == "" && s.tables[s.name(parts[1])] != nil {
		f = &failure{"002002", fmt.Sprintf("SQL compilation error:\nObject '%s' already exists.", parts[1])}
	} else if f == nil {
		s.tables[s.name(parts[1])] = &t
	}
	return nil, f
}

func (s *session) insert(parts []string) (object, *failure) {
	if _, f := s.project(parts[1], parts[0]); f != nil {
		return nil, f
	}
	source, f := s.project(parts[2], parts[3])
	if f == nil {
		target, _ := s.find(parts[0])
		target.Rows = slices.Concat(target.Rows, source.Rows)
	}
	return nil, f
}

// copyInto, like the real statement, passes over a file's columns that the table lacks.
func (s *session) copyInto(parts []string) (object, *failure) {
	t, f := s.find(parts[0])
	if f != nil {
		return nil, f
	}
	loaded := slices.Clone(t.Rows)
	for _, file := range slices.Sorted(maps.Keys(s.objects)) {
		if !strings.HasPrefix(file, "/bucket/"+parts[1]+"/") {
			continue
		}
		fields, rows, err := wt.ReadParquet(s.objects[file])
		if err != nil {
			return nil, &failure{"100084", "Error parsing the parquet file: " + err.Error()}
		}
		for _, c := range t.Columns {
			if i := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == c.Name }); i >= 0 && !c.takes(fields[i].Type) {
				return nil, &failure{"100071", fmt.Sprintf("Failed to cast %s to %s", fields[i].Type, c.Type)}
			}
			if !c.Nullable && slices.ContainsFunc(rows, func(row wt.Row) bool { _, ok := row[c.Name]; return !ok }) {
				return nil, &failure{"100072", "NULL result in a non-nullable column"}
			}
		}
		loaded = append(loaded, rows...)
	}
	t.Rows = loaded
	return nil, nil
}

func (c Column) takes(dt arrow.DataType) bool {
	if stamp, ok := dt.(*arrow.TimestampType); ok {
		return strings.HasPrefix(c.Type, "timestamp") && (stamp.TimeZone == "") == (c.Type == "timestamp_ntz")
	}
	return slices.Contains(map[string][]arrow.Type{
		"fixed": {arrow.INT64, arrow.DECIMAL128}, "real": {arrow.FLOAT64}, "text": {arrow.STRING}, "binary": {arrow.BINARY},
		"boolean": {arrow.BOOL}, "date": {arrow.DATE32}, "time": {arrow.TIME32, arrow.TIME64},
		"array": {arrow.LIST, arrow.FIXED_SIZE_LIST}, "object": {arrow.STRUCT, arrow.MAP}, "variant": {arrow.LIST, arrow.STRUCT, arrow.MAP},
	}[c.Type], dt.ID())
}

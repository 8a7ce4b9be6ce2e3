package bigquerytest

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	api "google.golang.org/api/bigquery/v2"

	wt "github.com/fletchio/fletch/internal/warehousetest"
)

// The grammar has no literals, so a value can only come as a parameter.
const (
	word  = "`(?:[^`\\\\\\n]|\\\\.)+`"
	list  = `((?:[st]\.)?` + word + `(?:, (?:[st]\.)?` + word + `)*)`
	test  = `t\.(` + word + `) (IS NULL|IS NOT NULL|IN|[<>!]?=|[<>])( @\w+| \(@\w+(?:, @\w+)*\))?`
	group = `\((?:FALSE|` + test + `(?: OR ` + test + `)*)\)`
	where = `(?P<where>` + group + `(?: AND ` + group + `)*)`
)

var (
	words, tests, groups = regexp.MustCompile(word), regexp.MustCompile(test), regexp.MustCompile(group)
	parameters           = regexp.MustCompile(`\w+`)
	unescaper            = strings.NewReplacer(`\\`, `\`, "\\`", "`", `\n`, "\n", `\r`, "\r")

	selection = regexp.MustCompile(`^SELECT ` + list + ` FROM (?P<table>` + word + `) AS t(?: WHERE ` + where + `)?(?: LIMIT (?P<limit>\d+))?$`)
	merge     = regexp.MustCompile(`^MERGE (?P<table>` + word + `) AS t USING (?P<source>` + word + `) AS s ON FALSE WHEN NOT MATCHED BY SOURCE AND ` + where +
		` THEN DELETE WHEN NOT MATCHED THEN INSERT \((?P<into>` + list + `)\) VALUES \((?P<from>` + list + `)\)$`)
)

func identifiers(text string) []string {
	names := words.FindAllString(text, -1)
	for i, name := range names {
		names[i] = unescaper.Replace(name[1 : len(name)-1])
	}
	return names
}

func (s *Server) query(job *api.Job) *api.ErrorProto {
	config, form := job.Configuration.Query, selection
	if strings.HasPrefix(config.Query, "MERGE") {
		form = merge
	}
	parts := form.FindStringSubmatch(config.Query)
	if parts == nil || config.UseLegacySql == nil || *config.UseLegacySql {
		return failed("invalidQuery", "Syntax error in %s", config.Query)
	}
	part := func(name string) string { return parts[form.SubexpIndex(name)] }
	table, failure := s.find(job, identifiers(part("table"))[0])
	if failure != nil {
		return failure
	}
	meets, failure := filter(table, part("where"), config.QueryParameters)
	if failure != nil {
		return failure
	}
	if form == merge {
		source, failure := s.find(job, identifiers(part("source"))[0])
		if failure != nil {
			return failure
		}
		if _, failure = table.pick(identifiers(part("into"))); failure != nil || !slices.Equal(identifiers(part("into")), identifiers(part("from"))) {
			return cmp.Or(failure, failed("invalidQuery", "The inserted columns and values differ"))
		}
		table.Rows = slices.Concat(slices.DeleteFunc(slices.Clone(table.Rows), meets), source.Rows)
		return nil
	}
	result := &Table{Rows: slices.DeleteFunc(slices.Clone(table.Rows), func(row wt.Row) bool { return !meets(row) })}
	if limit, err := strconv.Atoi(part("limit")); err == nil {
		result.Rows = result.Rows[:min(limit, len(result.Rows))]
	}
	result.Columns, failure = table.pick(identifiers(parts[1]))
	config.DestinationTable = &api.TableReference{ProjectId: job.JobReference.ProjectId, DatasetId: "_results", TableId: job.JobReference.JobId}
	s.tables[nameOf(config.DestinationTable)] = result
	return failure
}

func (t *Table) pick(names []string) (columns []*api.TableFieldSchema, _ *api.ErrorProto) {
	for _, name := range names {
		i := slices.IndexFunc(t.Columns, func(c *api.TableFieldSchema) bool { return c.Name == name })
		if i < 0 {
			return nil, failed("invalidQuery", "Unrecognized name: %s", name)
		}
		columns = append(columns, t.Columns[i])
	}
	return columns, nil
}

func filter(table *Table, text string, given []*api.QueryParameter) (func(wt.Row) bool, *api.ErrorProto) {
	var all [][]func(wt.Row) bool
	for _, group := range groups.FindAllString(text, -1) {
		var choices []func(wt.Row) bool
		for _, parts := range tests.FindAllStringSubmatch(group, -1) {
			columns, failure := table.pick(identifiers(parts[1]))
			if failure != nil {
				return nil, failure
			}
			column, op := columns[0], parts[2]
			var bounds []string
			for _, name := range parameters.FindAllString(parts[3], -1) {
				p := given[slices.IndexFunc(given, func(p *api.QueryParameter) bool { return p.Name == name })]
				if kind := p.ParameterType.Type; kind != cmp.Or(sqlNames[column.Type], column.Type) && (column.Type != "DATE" || kind != "DATETIME") {
					return nil, failed("invalidQuery", "No matching signature for operator %s for argument types: %s, %s", op, column.Type, kind)
				}
				bounds = append(bounds, p.ParameterValue.Value)
			}
			choices = append(choices, func(row wt.Row) bool {
				value, valid := row[column.Name]
				return op == "IS NULL" && !valid || op == "IS NOT NULL" && valid ||
					valid && slices.ContainsFunc(bounds, func(bound string) bool { return slices.Contains(signs[op], compare(column.Type, value, bound)) })
			})
		}
		all = append(all, choices)
	}
	return func(row wt.Row) bool {
		return !slices.ContainsFunc(all, func(choices []func(wt.Row) bool) bool {
			return !slices.ContainsFunc(choices, func(meets func(wt.Row) bool) bool { return meets(row) })
		})
	}, nil
}

var (
	sqlNames = map[string]string{"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}
	signs    = map[string][]int{"=": {0}, "IN": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
)

func compare(kind, a, b string) int {
	switch kind {
	case "INTEGER", "FLOAT", "NUMERIC", "BIGNUMERIC":
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		return x.Cmp(y)
	case "DATE", "DATETIME", "TIMESTAMP":
		return instant(a).Compare(instant(b))
	default:
		return strings.Compare(a, b)
	}
}

func instant(text string) time.Time {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return wt.Must(time.Parse(time.RFC3339, text))
}

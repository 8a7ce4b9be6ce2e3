package bigquerytest

import (
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	api "google.golang.org/api/bigquery/v2"

	wt "github.com/fletchio/fletch/internal/warehousetest"
)

// upload is a load job whose file is arriving in pieces.
type upload struct {
	job  *api.Job
	file []byte
}

// start runs a job once for each ID. Its outcome shows only when it is polled.
func (s *Server) start(job *api.Job, step string, run func() *api.ErrorProto) (any, *api.ErrorProto) {
	id := job.JobReference.JobId
	if s.jobs[id] != nil {
		return nil, failed("duplicate", "Already Exists: Job %s", id)
	}
	s.jobs[id], job.Status = job, &api.JobStatus{State: "DONE"}
	switch fault := s.Step(step); {
	case s.Stall:
		job.Status.State = "RUNNING"
	case fault == wt.Throttle:
		job.Status.ErrorResult = failed("rateLimitExceeded", "Exceeded rate limits: too many table update operations for this table.")
	case fault == wt.Refuse:
		job.Status.ErrorResult = failed("notFound", "Not found: a resource that the job needs")
	default:
		if job.Status.ErrorResult = run(); fault == wt.Break {
			panic(http.ErrAbortHandler)
		}
	}
	return &api.Job{JobReference: job.JobReference, Configuration: job.Configuration, Status: &api.JobStatus{State: "RUNNING"}}, nil
}

func (s *Server) getJob(_ http.ResponseWriter, r *http.Request) (any, *api.ErrorProto) {
	job := s.jobs[r.PathValue("job")]
	if job == nil || job.JobReference.ProjectId != r.PathValue("project") || job.JobReference.Location != r.FormValue("location") {
		return nil, failed("notFound", "Not found: Job %s", r.PathValue("job"))
	}
	return job, nil
}

func (s *Server) cancelJob(http.ResponseWriter, *http.Request) (any, *api.ErrorProto) {
	s.Step("cancel")
	return &api.JobCancelResponse{}, nil
}

// find fails, as the service does, for a job that runs away from the table's dataset.
func (s *Server) find(job *api.Job, name string) (*Table, *api.ErrorProto) {
	if location := job.JobReference.Location; location == "" || s.datasets[datasetOf(name)] != location {
		return nil, failed("notFound", "Not found: Dataset %s was not found in location %s", datasetOf(name), location)
	} else if s.tables[name] == nil {
		return nil, failed("notFound", "Not found: Table %s", name)
	}
	return s.tables[name], nil
}

func (s *Server) insertQuery(_ http.ResponseWriter, r *http.Request) (any, *api.ErrorProto) {
	job := decode[api.Job](r.Body)
	return s.start(job, job.Configuration.Query.Query, func() *api.ErrorProto { return s.query(job) })
}

func (s *Server) insertLoad(w http.ResponseWriter, r *http.Request) (any, *api.ErrorProto) {
	if s.Step("upload") == wt.Throttle {
		return nil, failed("rateLimitExceeded", "Exceeded rate limits: too many api requests per user per method.")
	}
	if r.URL.Query().Get("uploadType") == "resumable" {
		job := decode[api.Job](r.Body)
		s.uploads[job.JobReference.JobId] = &upload{job: job}
		w.Header().Set("Location", s.url+"/resume/"+job.JobReference.JobId)
		return nil, nil
	}
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	parts := multipart.NewReader(r.Body, parameters["boundary"])
	job := decode[api.Job](wt.Must(parts.NextPart()))
	return s.startLoad(job, wt.Must(io.ReadAll(wt.Must(parts.NextPart()))))
}

func (s *Server) resumeLoad(w http.ResponseWriter, r *http.Request) (any, *api.ErrorProto) {
	u := s.uploads[r.PathValue("job")]
	if u.file = append(u.file, wt.Must(io.ReadAll(r.Body))...); strings.HasSuffix(r.Header.Get("Content-Range"), "/*") {
		w.Header().Set("X-Http-Status-Code-Override", "308")
		return nil, nil
	}
	return s.startLoad(u.job, u.file)
}

func (s *Server) startLoad(job *api.Job, file []byte) (any, *api.ErrorProto) {
	return s.start(job, "load "+nameOf(job.Configuration.Load.DestinationTable), func() *api.ErrorProto { return s.load(job, file) })
}

// load is stricter than the service: it takes only the Parquet types that need no conversion.
func (s *Server) load(job *api.Job, file []byte) *api.ErrorProto {
	config := job.Configuration.Load
	name, columns := nameOf(config.DestinationTable), config.Schema.Fields
	fields, rows, err := wt.ReadParquet(file)
	if err != nil || config.SourceFormat != "PARQUET" || !config.ParquetOptions.EnableListInference {
		return failed("invalid", "Error while reading data: %v", err)
	}
	if !slices.EqualFunc(fields, arrowFields(columns), sameField) {
		return failed("invalid", "Parquet columns %v do not match the schema", fields)
	}
	table, failure := s.find(job, name)
	switch {
	case failure != nil && strings.Contains(failure.Message, "Dataset"):
		return failure
	case table == nil || config.WriteDisposition == "WRITE_TRUNCATE":
		s.tables[name] = &Table{Columns: columns, Rows: rows}
		return nil
	case config.WriteDisposition == "WRITE_EMPTY" && len(table.Rows) > 0:
		return failed("duplicate", "Already Exists: Table %s", name)
	}
	for _, field := range fields {
		if !slices.ContainsFunc(arrowFields(table.Columns), func(old arrow.Field) bool { return sameField(old, field) }) {
			return failed("invalid", "Provided Schema does not match Table %s. Field %s is new or has changed", name, field.Name)
		}
	}
	table.Rows = slices.Concat(table.Rows, rows)
	return nil
}

func sameField(a, b arrow.Field) bool {
	return a.Name == b.Name && a.Nullable == b.Nullable && sameType(a.Type, b.Type)
}

func sameType(a, b arrow.DataType) bool {
	switch {
	case a.ID() != b.ID():
		return arrow.IsDecimal(a.ID()) && arrow.IsDecimal(b.ID())
	case a.ID() == arrow.LIST:
		return sameType(a.(*arrow.ListType).Elem(), b.(*arrow.ListType).Elem())
	case a.ID() == arrow.STRUCT:
		return slices.EqualFunc(a.(*arrow.StructType).Fields(), b.(*arrow.StructType).Fields(), sameField)
	default:
		return arrow.IsDecimal(a.ID()) || arrow.TypeEqual(a, b)
	}
}

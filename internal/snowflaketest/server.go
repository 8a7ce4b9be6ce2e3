// Package snowflaketest is a loopback server that speaks the protocol of Snowflake's Go driver. It was
// written from the driver's source, and runs only the statements that fletch sends.
package snowflaketest

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	wt "github.com/fletchio/fletch/internal/warehousetest"
)

// Prefix is the start of a URI in the schema DB.PUBLIC, for the one user who can log in.
const Prefix = "snowflake://loader/org-account/wh/db/public/"

// signature is the secret in every presigned URL.
const signature = "presigned-secret"

// Server is one account. Its steps are "login", "upload", "chunk" and the text of each statement.
type Server struct {
	wt.Script
	URL string
	// ChunkRows is how many rows a chunk of a result has.
	ChunkRows int

	mu       sync.Mutex
	tables   map[Name]*Table
	sessions map[string]*session // by token
	results  map[string]object   // by query ID
	objects  map[string][]byte   // the chunks and staged files, by path
}

// Name is a table's database, schema and own name.
type Name [3]string

// Public names a table in DB.PUBLIC.
func Public(table string) Name { return Name{"DB", "PUBLIC", table} }

// Table is a stored table.
type Table struct {
	Columns []Column
	Rows    []wt.Row
}

// Column is a column as the protocol describes it.
type Column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Precision int    `json:"precision"`
	Scale     int    `json:"scale"`
	Nullable  bool   `json:"nullable"`
}

type object = map[string]any

// Start runs a server until the test ends, which then fails if a session was left open.
// It puts [Server.Environment] into the process's own.
func Start(t testing.TB) *Server {
	s := &Server{ChunkRows: 100, tables: map[Name]*Table{}, sessions: map[string]*session{}, results: map[string]object{}, objects: map[string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /session/v1/login-request", s.login)
	mux.HandleFunc("POST /queries/v1/query-request", s.loggedIn(s.query))
	mux.HandleFunc("GET /monitoring/queries/{id}", s.loggedIn(s.status))
	mux.HandleFunc("GET /queries/{id}/result", s.loggedIn(func(w http.ResponseWriter, r *http.Request, _ *session) {
		answer(w, s.results[r.PathValue("id")], nil)
	}))
	mux.HandleFunc("POST /session", s.loggedIn(func(w http.ResponseWriter, r *http.Request, _ *session) {
		delete(s.sessions, r.Header.Get("Authorization"))
		answer(w, nil, nil)
	}))
	mux.HandleFunc("POST /", func(w http.ResponseWriter, _ *http.Request) { answer(w, nil, nil) }) // telemetry and aborts
	mux.HandleFunc("GET /bucket/", s.download)
	mux.HandleFunc("PUT /bucket/", s.upload)
	server := httptest.NewServer(mux)
	s.URL = server.URL
	for name, value := range s.Environment() {
		t.Setenv(name, value)
	}
	t.Cleanup(func() {
		server.Close()
		if len(s.sessions) > 0 {
			t.Errorf("%d sessions were left open", len(s.sessions))
		}
	})
	return s
}

// Environment logs in to the server, and keeps the driver away from every other address.
func (s *Server) Environment() map[string]string {
	return map[string]string{
		"SNOWFLAKE_ENDPOINT": s.URL, "SNOWFLAKE_PRIVATE_KEY": string(wt.PEM(wt.Key())), "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE": "", "SNOWFLAKE_ROLE": "",
		"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "AWS_EC2_METADATA_DISABLED": "true",
	}
}

// Put stores a table.
func (s *Server) Put(name Name, table Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[name] = &table
}

// Get returns a table, or the zero Table.
func (s *Server) Get(name Name) Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	if table := s.tables[name]; table != nil {
		return *table
	}
	return Table{}
}

// PutResult stores the result of an earlier query, and returns its ID.
func (s *Server) PutResult(table Table) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.result(table)["queryId"].(string)
}

// failure is an error in a successful HTTP response.
type failure struct{ code, message string }

func answer(w http.ResponseWriter, data object, f *failure) {
	body := object{"success": f == nil, "data": data}
	if f != nil {
		body["code"], body["message"] = f.code, f.message
	}
	_ = json.NewEncoder(w).Encode(body)
}

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Data struct {
			Authenticator, Token string
			Parameters           map[string]any `json:"SESSION_PARAMETERS"`
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // A bad body has no token.
	if s.Step("login "+r.FormValue("warehouse")+" "+r.FormValue("roleName")) == wt.Throttle {
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	fingerprint := sha256.Sum256(wt.Must(x509.MarshalPKIXPublicKey(&wt.Key().PublicKey)))
	issuer := "ORG-ACCOUNT.LOADER.SHA256:" + base64.StdEncoding.EncodeToString(fingerprint[:])
	if body.Data.Authenticator != "SNOWFLAKE_JWT" || wt.Verify(body.Data.Token, issuer) != nil {
		answer(w, nil, &failure{"390144", "JWT token is invalid."})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	token := rand.Text()
	s.sessions[`Snowflake Token="`+token+`"`] = &session{Server: s, temporary: map[Name]*Table{}, stages: map[string]bool{}}
	answer(w, object{"token": token, "masterToken": rand.Text(), "sessionId": len(s.sessions)}, nil)
}

// loggedIn runs a handler under the server's lock.
func (s *Server) loggedIn(handle func(http.ResponseWriter, *http.Request, *session)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if session := s.sessions[r.Header.Get("Authorization")]; session != nil {
			handle(w, r, session)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

func (s *Server) query(w http.ResponseWriter, r *http.Request, session *session) {
	var body struct{ SQLText string }
	_ = json.NewDecoder(r.Body).Decode(&body) // A bad body is a syntax error.
	switch s.Step(body.SQLText) {
	case wt.Throttle:
		w.WriteHeader(http.StatusTooManyRequests)
	case wt.Refuse:
		answer(w, nil, &failure{"000603", "SQL execution internal error:\nProcessing aborted"})
	default:
		data, f := session.run(body.SQLText)
		answer(w, data, f)
	}
}

func (s *Server) status(w http.ResponseWriter, r *http.Request, _ *session) {
	queries := []object{}
	if s.results[r.PathValue("id")] != nil {
		queries = append(queries, object{"status": "SUCCESS"})
	}
	answer(w, object{"queries": queries}, nil)
}

func (s *Server) presign(path string) string { return s.URL + path + "?token=" + signature }

// transfer reports whether a request to the bucket may go on, and its fault.
func (s *Server) transfer(w http.ResponseWriter, r *http.Request, step string) (wt.Fault, bool) {
	fault := s.Step(step)
	switch {
	case fault == wt.Throttle:
		w.WriteHeader(http.StatusServiceUnavailable)
	case fault == wt.Refuse || r.URL.Query().Get("token") != signature:
		w.WriteHeader(http.StatusNotFound)
	default:
		return fault, true
	}
	return fault, false
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	fault, ok := s.transfer(w, r, "chunk")
	if !ok {
		return
	}
	s.mu.Lock()
	chunk := s.objects[r.URL.Path]
	s.mu.Unlock()
	if fault == wt.Break {
		_, _ = w.Write(chunk[:len(chunk)/2])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(chunk)
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	fault, ok := s.transfer(w, r, "upload")
	file, err := io.ReadAll(r.Body)
	if fault == wt.Break || err != nil {
		panic(http.ErrAbortHandler)
	}
	if ok && strings.HasSuffix(r.URL.Path, ".parquet") {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.objects[r.URL.Path] = file
	}
}

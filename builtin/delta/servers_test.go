//go:build servers

package delta

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/fletchio/fletch/storage"
	"github.com/fletchio/fletch/storage/azure"
	"github.com/fletchio/fletch/storage/gcs"
	"github.com/fletchio/fletch/storage/s3"
)

func onServer(t *testing.T, variable string, driver storage.Driver) (fixture, int) {
	if !strings.Contains(os.Getenv(variable), "http://127.0.0.1:") {
		t.Fatalf("%s names no server on loopback; run this through tests/servers.sh", variable)
	}
	return parentOrChild(t, driver.Protocols[0]+"://fletch/"+rand.Text(), driver)
}

func TestEightProcessesOnMinIO(t *testing.T) {
	appendFromProcesses(onServer(t, "AWS_ENDPOINT_URL", s3.Driver()))
}

func TestEightProcessesOnFakeGCS(t *testing.T) {
	appendFromProcesses(onServer(t, "STORAGE_EMULATOR_HOST", gcs.Driver()))
}

func TestEightProcessesOnAzurite(t *testing.T) {
	appendFromProcesses(onServer(t, "AZURE_STORAGE_CONNECTION_STRING", azure.Driver()))
}

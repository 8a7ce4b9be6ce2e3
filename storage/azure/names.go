package azure

import (
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// plainNames undoes azureblob's own escapes of characters that Azure allows. With them the folder
// a=x%20y would be stored as a=x__0x25__20y, and no other tool's partitions could be opened.
type plainNames struct{}

var percentEncoded = strings.NewReplacer("__0x22__", "%22", "__0x23__", "%23", "__0x25__", "%25", "__0x3f__", "%3F")

func (plainNames) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	address, err := raw.URL.Parse(percentEncoded.Replace(raw.URL.String()))
	if err != nil {
		return nil, err
	}
	raw.URL = address
	for name, values := range raw.Header { // The SDK does not write names in their canonical case.
		if strings.EqualFold(name, "x-ms-copy-source") {
			values[0] = percentEncoded.Replace(values[0])
		}
	}
	return request.Next()
}

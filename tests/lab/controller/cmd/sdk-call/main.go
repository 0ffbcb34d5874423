// Command sdk-call reads, writes or deletes one resource with the Go SDK of its cloud.
//
//	sdk-call API ID STEP...
//
// A step is "read", "write=NUMBER" or "delete". A write or a delete waits for its operation. For
// each step, one line of JSON says what the SDK made of the answers.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	token        = "lab-token"
	pollInterval = 50 * time.Millisecond
	patience     = time.Minute
)

// A setting is one value of one resource.
type setting struct {
	read func() (string, error)
	// write returns the value that the answer showed, if the API answers with the resource.
	write func(value string) (string, error)
	// delete is nil where no test needs it.
	delete func() error
	// code gives the SDK's own name for a refusal, or "" if the SDK could not parse it.
	code func(error) string
}

var apis = map[string]func(ctx context.Context, id string) setting{
	"aks":             aksPool,
	"aks-tags":        aksTags,
	"certificate-map": certificateMap,
	"cloudwatch":      cloudWatchAlarm,
	"dns-record":      dnsRecord,
	"dns-zone":        dnsZone,
	"eks":             eksNodeGroup,
	"gke":             gkePool,
	"gke-grpc":        gkePoolOverGRPC,
	"pubsub":          pubSubTopic,
	"route53":         route53Record,
	"sns":             snsTopic,
	"sql":             sqlInstance,
	"sqs":             sqsQueue,
}

type outcome struct {
	Value string `json:"value"`
	Error string `json:"error"`
	Code  string `json:"code"`
	// Verdicts has one item for each request that was sent, retries and polls included.
	Verdicts []string `json:"verdicts"`
}

// current is the outcome of the step that is running.
var current outcome

func main() {
	if len(os.Args) < 4 || apis[os.Args[1]] == nil {
		log.Fatal("usage: sdk-call API ID STEP...")
	}
	target := apis[os.Args[1]](context.Background(), os.Args[2])
	for _, step := range os.Args[3:] {
		current = outcome{}
		value, err := target.do(step)
		current.Value = value
		if err != nil {
			current.Error, current.Code = err.Error(), target.code(err)
		}
		fmt.Println(string(must(json.Marshal(current))))
	}
}

func (s setting) do(step string) (string, error) {
	switch verb, value, _ := strings.Cut(step, "="); {
	case verb == "read":
		return s.read()
	case verb == "write":
		return s.write(value)
	case verb == "delete" && s.delete != nil:
		return "", s.delete()
	}
	return "", fmt.Errorf("this API has no step %q", step)
}

func recordVerdict(header []string) {
	verdict := "forwarded"
	if len(header) > 0 {
		verdict = header[0]
	}
	current.Verdicts = append(current.Verdicts, verdict)
}

type recordingTransport struct{}

func (recordingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		recordVerdict(response.Header.Values("x-noopgate"))
	}
	return response, err
}

// pollUntilDone is for operations that have no waiter in their SDK. It polls at least once, even an
// operation that began as done, since some controllers do.
func pollUntilDone(poll func() (done bool, err error)) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if done, err := poll(); done || err != nil {
			return err
		}
	}
	return context.DeadlineExceeded
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

package main

// These settings use the clients that Google generates from its discovery documents. They have no
// retries and no waiters.

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/oauth2"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/dns/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/pubsub/v1"
	"google.golang.org/api/sqladmin/v1"
)

const (
	project     = "lab"
	gkeLocation = "projects/lab/locations/us-central1-a"
	gkePools    = gkeLocation + "/clusters/c1/nodePools/"
)

var (
	googleToken = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})
	// With an HTTP client of its own, the library does not look for credentials.
	googleHTTP = option.WithHTTPClient(&http.Client{
		Transport: &oauth2.Transport{Source: googleToken, Base: recordingTransport{}},
	})
)

// googleCode gives the status and the reason, by which Terraform decides whether to retry.
func googleCode(err error) string {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && len(refusal.Errors) > 0 {
		return strconv.Itoa(refusal.Code) + " " + refusal.Errors[0].Reason
	}
	return ""
}

func team(value string) map[string]string {
	return map[string]string{"team": value}
}

// gkePool is answered with an operation of GKE's own kind.
func gkePool(ctx context.Context, name string) setting {
	locations := must(container.NewService(ctx, googleHTTP)).Projects.Locations
	pools := locations.Clusters.NodePools
	wait := func(begun *container.Operation, err error) error {
		if err != nil {
			return err
		}
		return pollUntilDone(func() (bool, error) {
			polled, err := locations.Operations.Get(gkeLocation + "/operations/" + begun.Name).Do()
			return err == nil && polled.Status == "DONE" && polled.Error == nil, err
		})
	}
	return setting{
		code: googleCode,
		read: func() (string, error) {
			pool, err := pools.Get(gkePools + name).Do()
			if err != nil {
				return "", err
			}
			return pool.Config.Labels["team"], nil
		},
		write: func(value string) (string, error) {
			update := &container.UpdateNodePoolRequest{Labels: &container.NodeLabels{Labels: team(value)}}
			return "", wait(pools.Update(gkePools+name, update).Do())
		},
		delete: func() error { return wait(pools.Delete(gkePools + name).Do()) },
	}
}

// sqlInstance is answered with an operation of Cloud SQL's own kind.
func sqlInstance(ctx context.Context, name string) setting {
	service := must(sqladmin.NewService(ctx, googleHTTP))
	return setting{
		code: googleCode,
		read: func() (string, error) {
			instance, err := service.Instances.Get(project, name).Do()
			if err != nil {
				return "", err
			}
			return instance.Settings.UserLabels["team"], nil
		},
		write: func(value string) (string, error) {
			patch := &sqladmin.DatabaseInstance{Settings: &sqladmin.Settings{UserLabels: team(value)}}
			begun, err := service.Instances.Patch(project, name, patch).Do()
			if err != nil {
				return "", err
			}
			return "", pollUntilDone(func() (bool, error) {
				polled, err := service.Operations.Get(project, begun.Name).Do()
				return err == nil && polled.Status == "DONE" && polled.Error == nil, err
			})
		},
	}
}

// dnsZone is answered with an operation of Cloud DNS's own kind.
func dnsZone(ctx context.Context, name string) setting {
	service := must(dns.NewService(ctx, googleHTTP))
	return setting{
		code: googleCode,
		read: func() (string, error) {
			zone, err := service.ManagedZones.Get(project, name).Do()
			if err != nil {
				return "", err
			}
			return zone.Labels["team"], nil
		},
		write: func(value string) (string, error) {
			begun, err := service.ManagedZones.Patch(project, name, &dns.ManagedZone{Labels: team(value)}).Do()
			if err != nil {
				return "", err
			}
			return "", pollUntilDone(func() (bool, error) {
				polled, err := service.ManagedZoneOperations.Get(project, name, begun.Id).Do()
				return err == nil && polled.Status == "done", err
			})
		},
	}
}

// dnsRecord is answered with a change. A write deletes the record set of the step before, a read.
func dnsRecord(ctx context.Context, zone string) setting {
	const name, network = "a.example.com.", "192.0.2."
	service := must(dns.NewService(ctx, googleHTTP))
	var lastRead []*dns.ResourceRecordSet
	return setting{
		code: googleCode,
		read: func() (string, error) {
			listed, err := service.ResourceRecordSets.List(project, zone).Name(name).Type("A").Do()
			if err != nil {
				return "", err
			}
			lastRead = listed.Rrsets
			return strings.TrimPrefix(lastRead[0].Rrdatas[0], network), nil
		},
		write: func(value string) (string, error) {
			wanted := []*dns.ResourceRecordSet{{Name: name, Type: "A", Ttl: 60, Rrdatas: []string{network + value}}}
			begun, err := service.Changes.Create(project, zone, &dns.Change{Deletions: lastRead, Additions: wanted}).Do()
			if err != nil {
				return "", err
			}
			return "", pollUntilDone(func() (bool, error) {
				polled, err := service.Changes.Get(project, zone, begun.Id).Do()
				return err == nil && polled.Status == "done", err
			})
		},
	}
}

// pubSubTopic is answered with the resource.
func pubSubTopic(ctx context.Context, name string) setting {
	topics := must(pubsub.NewService(ctx, googleHTTP)).Projects.Topics
	path := "projects/" + project + "/topics/" + name
	label := func(topic *pubsub.Topic, err error) (string, error) {
		if err != nil {
			return "", err
		}
		return topic.Labels["team"], nil
	}
	return setting{
		code: googleCode,
		read: func() (string, error) { return label(topics.Get(path).Do()) },
		write: func(value string) (string, error) {
			update := &pubsub.UpdateTopicRequest{Topic: &pubsub.Topic{Labels: team(value)}, UpdateMask: "labels"}
			return label(topics.Patch(path, update).Do())
		},
	}
}

package main

// These settings use the clients that Google generates from its protobuf files. They check the
// type of every field, and of an operation's result.

import (
	"context"
	"slices"

	certificatemanager "cloud.google.com/go/certificatemanager/apiv1"
	"cloud.google.com/go/certificatemanager/apiv1/certificatemanagerpb"
	container "cloud.google.com/go/container/apiv1"
	"cloud.google.com/go/container/apiv1/containerpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/oauth"
	_ "google.golang.org/grpc/encoding/gzip" // The lab's gRPC server compresses its answers.
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// certificateMap is answered over REST with a google.longrunning operation.
func certificateMap(ctx context.Context, name string) setting {
	client := must(certificatemanager.NewRESTClient(ctx, googleHTTP))
	path := "projects/" + project + "/locations/global/certificateMaps/" + name
	return setting{
		code: googleCode,
		read: func() (string, error) {
			found, err := client.GetCertificateMap(ctx, &certificatemanagerpb.GetCertificateMapRequest{Name: path})
			return found.GetLabels()["team"], err
		},
		write: func(value string) (string, error) {
			operation, err := client.UpdateCertificateMap(ctx, &certificatemanagerpb.UpdateCertificateMapRequest{
				CertificateMap: &certificatemanagerpb.CertificateMap{Name: path, Labels: team(value)},
				UpdateMask:     &fieldmaskpb.FieldMask{Paths: []string{"labels"}},
			})
			if err != nil {
				return "", err
			}
			if _, err := operation.Wait(ctx); err != nil {
				return "", err
			}
			// A controller that keeps only the operation's name has to poll it for its result.
			result, err := client.UpdateCertificateMapOperation(operation.Name()).Wait(ctx)
			return result.GetLabels()["team"], err
		},
	}
}

// gkePoolOverGRPC makes the calls of Cluster API's provider for Google.
func gkePoolOverGRPC(ctx context.Context, name string) setting {
	connection := must(grpc.NewClient("container.googleapis.com:443",
		grpc.WithTransportCredentials(credentials.NewTLS(nil)),
		grpc.WithPerRPCCredentials(oauth.TokenSource{TokenSource: googleToken}),
		grpc.WithUnaryInterceptor(recordCall),
	))
	client := must(container.NewClusterManagerClient(ctx, option.WithGRPCConn(connection)))
	wait := func(begun *containerpb.Operation, err error) error {
		if err != nil {
			return err
		}
		return pollUntilDone(func() (bool, error) {
			polled, err := client.GetOperation(ctx, &containerpb.GetOperationRequest{Name: gkeLocation + "/operations/" + begun.Name})
			return polled.GetStatus() == containerpb.Operation_DONE && polled.GetError() == nil, err
		})
	}
	return setting{
		code: func(err error) string { return status.Code(err).String() },
		read: func() (string, error) {
			pool, err := client.GetNodePool(ctx, &containerpb.GetNodePoolRequest{Name: gkePools + name})
			return pool.GetConfig().GetLabels()["team"], err
		},
		write: func(value string) (string, error) {
			return "", wait(client.UpdateNodePool(ctx, &containerpb.UpdateNodePoolRequest{
				Name: gkePools + name, Labels: &containerpb.NodeLabels{Labels: team(value)},
			}))
		},
		delete: func() error {
			return wait(client.DeleteNodePool(ctx, &containerpb.DeleteNodePoolRequest{Name: gkePools + name}))
		},
	}
}

func recordCall(ctx context.Context, method string, request, reply any, connection *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	// A refusal is one closing frame, whose headers count as trailers.
	var headers, trailers metadata.MD
	err := invoke(ctx, method, request, reply, connection, append(options, grpc.Header(&headers), grpc.Trailer(&trailers))...)
	recordVerdict(slices.Concat(headers.Get("x-noopgate"), trailers.Get("x-noopgate")))
	return err
}

package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
)

const subscription, resourceGroup, aksCluster = "lab", "lab", "c1"

var (
	azureOptions = &arm.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport: &http.Client{Transport: recordingTransport{}},
	}}
	// The SDK allows no shorter wait between polls.
	azurePolling = &runtime.PollUntilDoneOptions{Frequency: time.Second}
)

type fixedCredential struct{}

func (fixedCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func azureCode(err error) string {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return refusal.ErrorCode
	}
	return ""
}

// aksPool writes with a PUT.
func aksPool(ctx context.Context, name string) setting {
	client := must(aks.NewAgentPoolsClient(subscription, fixedCredential{}, azureOptions))
	return setting{
		code: azureCode,
		read: func() (string, error) {
			pool, err := client.Get(ctx, resourceGroup, aksCluster, name, nil)
			if err != nil {
				return "", err
			}
			return *pool.Properties.NodeLabels["team"], nil
		},
		write: func(value string) (string, error) {
			wanted := aks.AgentPool{Properties: &aks.ManagedClusterAgentPoolProfileProperties{
				Count: new(int32(1)), VMSize: new("Standard_D2s_v5"), NodeLabels: map[string]*string{"team": &value},
			}}
			poller, err := client.BeginCreateOrUpdate(ctx, resourceGroup, aksCluster, name, wanted, nil)
			if err != nil {
				return "", err
			}
			pool, err := poller.PollUntilDone(ctx, azurePolling)
			if err != nil {
				return "", err
			}
			return *pool.Properties.NodeLabels["team"], nil
		},
		delete: func() error {
			poller, err := client.BeginDelete(ctx, resourceGroup, aksCluster, name, nil)
			if err == nil {
				_, err = poller.PollUntilDone(ctx, azurePolling)
			}
			return err
		},
	}
}

// aksTags writes with a PATCH.
func aksTags(ctx context.Context, name string) setting {
	client := must(aks.NewManagedClustersClient(subscription, fixedCredential{}, azureOptions))
	return setting{
		code: azureCode,
		read: func() (string, error) {
			cluster, err := client.Get(ctx, resourceGroup, name, nil)
			if err != nil {
				return "", err
			}
			return *cluster.Tags["team"], nil
		},
		write: func(value string) (string, error) {
			wanted := aks.TagsObject{Tags: map[string]*string{"team": &value}}
			poller, err := client.BeginUpdateTags(ctx, resourceGroup, name, wanted, nil)
			if err != nil {
				return "", err
			}
			cluster, err := poller.PollUntilDone(ctx, azurePolling)
			if err != nil {
				return "", err
			}
			return *cluster.Tags["team"], nil
		},
	}
}

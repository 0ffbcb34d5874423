package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xp "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/oauth2"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

const operationPollInterval = 200 * time.Millisecond

// gke makes the calls that both kinds share.
type gke struct {
	pools      *container.ProjectsLocationsClustersNodePoolsService
	operations *container.ProjectsLocationsOperationsService
}

func newGKE(ctx context.Context) (*gke, error) {
	// With an HTTP client of its own, the library does not look for credentials.
	token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "lab-token"})
	service, err := container.NewService(ctx, option.WithHTTPClient(oauth2.NewClient(ctx, token)))
	if err != nil {
		return nil, err
	}
	locations := service.Projects.Locations
	return &gke{pools: locations.Clusters.NodePools, operations: locations.Operations}, nil
}

func (p *NodePool) locationPath() string {
	return "projects/" + p.Spec.ForProvider.Project + "/locations/" + p.Spec.ForProvider.Location
}

func (p *NodePool) clusterPath() string {
	return p.locationPath() + "/clusters/" + p.Spec.ForProvider.Cluster
}

func (p *NodePool) path() string {
	return p.clusterPath() + "/nodePools/" + meta.GetExternalName(p)
}

func (g *gke) observe(ctx context.Context, p *NodePool) (managed.ExternalObservation, error) {
	read, err := g.pools.Get(p.path()).Context(ctx).Do()
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && refusal.Code == http.StatusNotFound {
		return managed.ExternalObservation{}, nil
	}
	if err != nil {
		return managed.ExternalObservation{}, err
	}
	p.Status.AtProvider = observation(p, read)
	settled := read.Status == "RUNNING"
	if settled || read.Status == "RECONCILING" {
		p.SetConditions(xp.Available())
	} else {
		p.SetConditions(xp.Unavailable())
	}
	wanted, seen := &p.Spec.ForProvider, &p.Status.AtProvider.Parameters
	initialized := lateInitialize(wanted, seen)
	differing := differences(wanted, seen)
	return managed.ExternalObservation{
		ResourceExists:          true,
		ResourceUpToDate:        !settled || len(differing) == 0,
		ResourceLateInitialized: initialized,
		Diff:                    strings.Join(differing, ", "),
	}, nil
}

func observation(p *NodePool, read *container.NodePool) *Observation {
	seen := p.Spec.ForProvider
	seen.InitialNodeCount, seen.NodeLocations, seen.Version = read.InitialNodeCount, read.Locations, read.Version
	seen.NodeConfig = &NodeConfig{}
	if c := read.Config; c != nil {
		seen.NodeConfig = &NodeConfig{
			MachineType: c.MachineType, ImageType: c.ImageType, DiskType: c.DiskType, DiskSizeGb: c.DiskSizeGb,
			OauthScopes: c.OauthScopes, Labels: c.Labels, Tags: c.Tags,
		}
	}
	return &Observation{Parameters: seen, ID: p.path(), InstanceGroupURLs: read.InstanceGroupUrls}
}

// lateInitialize fills in unset top-level fields. As in Upjet, it does not enter a block that is set.
func lateInitialize(wanted, seen *Parameters) (changed bool) {
	if wanted.Version == "" && seen.Version != "" {
		wanted.Version, changed = seen.Version, true
	}
	if wanted.NodeLocations == nil && seen.NodeLocations != nil {
		wanted.NodeLocations, changed = seen.NodeLocations, true
	}
	if wanted.NodeConfig == nil {
		wanted.NodeConfig, changed = seen.NodeConfig, true
	}
	return changed
}

// differences names the fields that are set and not met. Lists are compared in order, which is the
// mistake that makes provider-gcp loop.
func differences(wanted, seen *Parameters) []string {
	w, s := wanted.NodeConfig, seen.NodeConfig
	met := map[string]bool{
		"version":                wanted.Version == seen.Version,
		"nodeLocations":          slices.Equal(wanted.NodeLocations, seen.NodeLocations),
		"nodeConfig.machineType": w.MachineType == "" || w.MachineType == s.MachineType,
		"nodeConfig.imageType":   w.ImageType == "" || strings.EqualFold(w.ImageType, s.ImageType),
		"nodeConfig.diskType":    w.DiskType == "" || w.DiskType == s.DiskType,
		"nodeConfig.diskSizeGb":  w.DiskSizeGb == 0 || w.DiskSizeGb == s.DiskSizeGb,
		"nodeConfig.oauthScopes": w.OauthScopes == nil || slices.Equal(w.OauthScopes, s.OauthScopes),
		"nodeConfig.labels":      w.Labels == nil || maps.Equal(w.Labels, s.Labels),
		"nodeConfig.tags":        w.Tags == nil || slices.Equal(w.Tags, s.Tags),
	}
	maps.DeleteFunc(met, func(_ string, isMet bool) bool { return isMet })
	return slices.Sorted(maps.Keys(met))
}

func (g *gke) create(ctx context.Context, p *NodePool) (*container.Operation, error) {
	wanted := p.Spec.ForProvider
	pool := &container.NodePool{
		Name: meta.GetExternalName(p), InitialNodeCount: wanted.InitialNodeCount,
		Locations: wanted.NodeLocations, Version: wanted.Version,
	}
	if c := wanted.NodeConfig; c != nil {
		pool.Config = &container.NodeConfig{
			MachineType: c.MachineType, ImageType: c.ImageType, DiskType: c.DiskType, DiskSizeGb: c.DiskSizeGb,
			OauthScopes: c.OauthScopes, Labels: c.Labels, Tags: c.Tags,
		}
	}
	return g.pools.Create(p.clusterPath(), &container.CreateNodePoolRequest{NodePool: pool}).Context(ctx).Do()
}

// update sends the same request whichever field differs. No update can carry the scopes.
func (g *gke) update(ctx context.Context, p *NodePool) (*container.Operation, error) {
	wanted, c := p.Spec.ForProvider, p.Spec.ForProvider.NodeConfig
	request := &container.UpdateNodePoolRequest{
		NodeVersion: wanted.Version, Locations: wanted.NodeLocations,
		MachineType: c.MachineType, ImageType: c.ImageType, DiskType: c.DiskType, DiskSizeGb: c.DiskSizeGb,
	}
	if c.Labels != nil {
		request.Labels = &container.NodeLabels{Labels: c.Labels}
	}
	if c.Tags != nil {
		request.Tags = &container.NetworkTags{Tags: c.Tags}
	}
	return g.pools.Update(p.path(), request).Context(ctx).Do()
}

func (g *gke) delete(ctx context.Context, p *NodePool) (*container.Operation, error) {
	return g.pools.Delete(p.path()).Context(ctx).Do()
}

// wait polls an operation until it is done. As in Terraform, any status message is a failure.
func (g *gke) wait(ctx context.Context, p *NodePool, operation *container.Operation) (err error) {
	for operation.Status != "DONE" {
		time.Sleep(operationPollInterval)
		operation, err = g.operations.Get(p.locationPath() + "/operations/" + operation.Name).Context(ctx).Do()
		if err != nil {
			return err
		}
	}
	if operation.Error != nil {
		return fmt.Errorf("the operation failed: %s", operation.Error.Message)
	}
	if operation.StatusMessage != "" {
		return fmt.Errorf("the operation failed: %s", operation.StatusMessage)
	}
	return nil
}

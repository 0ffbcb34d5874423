package main

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
)

type externalClient = managed.TypedExternalClient[managedPool]

// connector gives every reconcile the same client.
type connector struct{ external externalClient }

func (c connector) Connect(context.Context, managedPool) (externalClient, error) {
	return c.external, nil
}

// syncClient writes within the reconcile and leaves the operation unread, as provider-gcp does.
type syncClient struct{ gke *gke }

func (c syncClient) Observe(ctx context.Context, object managedPool) (managed.ExternalObservation, error) {
	return c.gke.observe(ctx, object.pool())
}

func (c syncClient) Create(ctx context.Context, object managedPool) (managed.ExternalCreation, error) {
	_, err := c.gke.create(ctx, object.pool())
	return managed.ExternalCreation{}, err
}

func (c syncClient) Update(ctx context.Context, object managedPool) (managed.ExternalUpdate, error) {
	_, err := c.gke.update(ctx, object.pool())
	return managed.ExternalUpdate{}, err
}

func (c syncClient) Delete(ctx context.Context, object managedPool) (managed.ExternalDelete, error) {
	_, err := c.gke.delete(ctx, object.pool())
	return managed.ExternalDelete{}, err
}

func (syncClient) Disconnect(context.Context) error { return nil }

// Command controller is a small Crossplane provider for GKE node pools. It runs on
// crossplane-runtime's managed reconciler, so its requeues, Events and conditions are the real ones.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	workers    = flag.Int("workers", 10, "how many objects of one kind are reconciled at once")
	poll       = flag.Duration("poll", time.Minute, "how often an object is checked for drift")
	maxRate    = flag.Int("max-reconcile-rate", 10, "the most reconciles of one kind in a second")
	maxBackoff = flag.Duration("max-backoff", time.Minute, "the longest wait after a failure")
)

func main() {
	flag.Parse()
	// The reconciler logs its failures and diffs only at debug level, which is logr's level 1.
	handler := slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-1)})
	ctrl.SetLogger(logr.FromSlogHandler(handler))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx := ctrl.SetupSignalHandler()
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// A stale cache causes conflicts, which a test would take for failed reconciles.
	uncached := []client.Object{&SyncNodePool{}, &BackgroundNodePool{}}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  newScheme(),
		Client:  client.Options{Cache: &client.CacheOptions{DisableFor: uncached}},
		Metrics: server.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	pools, err := newGKE(ctx)
	if err != nil {
		return err
	}

	// Classic provider-gcp has no event filter, so a change of status also starts a reconcile.
	err = newController(manager, syncKind).
		For(&SyncNodePool{}).
		Complete(newReconciler(manager, syncKind, syncClient{pools}))
	if err != nil {
		return err
	}
	background := newBackgroundClient(ctx, pools)
	err = newController(manager, backgroundKind).
		For(&BackgroundNodePool{}).
		WithEventFilter(resource.DesiredStateChanged()).
		WatchesRawSource(background).
		Complete(newReconciler(manager, backgroundKind, background))
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

func newController(manager ctrl.Manager, kind schema.GroupVersionKind) *builder.Builder {
	return ctrl.NewControllerManagedBy(manager).
		Named(controllerName(kind)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: *workers,
			RateLimiter:             newBackoff(),
			// Under the priority queue, hot loops starve the objects that were there at the start.
			UsePriorityQueue: new(false),
		})
}

func newReconciler(manager ctrl.Manager, kind schema.GroupVersionKind, external externalClient) reconcile.Reconciler {
	name := controllerName(kind)
	reconciler := managed.NewReconciler(manager, resource.ManagedKind(kind),
		managed.WithTypedExternalConnector(connector{external}),
		managed.WithDeterministicExternalName(true),
		managed.WithManagementPolicies(),
		managed.WithPollInterval(*poll),
		managed.WithLogger(logging.NewLogrLogger(ctrl.Log.WithValues("controller", name))),
		// Crossplane's providers still write core v1 Events.
		managed.WithRecorder(event.NewAPIRecorder(manager.GetEventRecorderFor(name))),
	)
	return ratelimiter.NewReconciler(name, reconciler, ratelimiter.NewGlobal(*maxRate))
}

// newBackoff is crossplane-runtime's own, unless the flag shortens it.
func newBackoff() ratelimiter.ControllerRateLimiter {
	return workqueue.NewTypedWithMaxWaitRateLimiter(ratelimiter.NewController(), *maxBackoff)
}

func controllerName(kind schema.GroupVersionKind) string {
	return managed.ControllerName(kind.GroupKind().String())
}

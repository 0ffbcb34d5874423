package main

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xp "github.com/crossplane/crossplane/apis/v2/core/v2"
	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// backgroundClient has Upjet's habits. A write runs outside the reconcile and waits for its
// operation. A success requeues the object at once, and a failure shows one pass later.
type backgroundClient struct {
	gke *gke
	// A write outlives its reconcile, so it runs under the program's context.
	program context.Context
	queue   workqueue.TypedRateLimitingInterface[reconcile.Request]
	backoff ratelimiter.ControllerRateLimiter

	mutex  sync.Mutex
	writes map[types.UID]backgroundWrite
}

// backgroundWrite is the latest write of one object.
type backgroundWrite struct {
	verb    string
	running bool
	// While a write runs, this is still the failure of the one before it.
	failure error
}

type writeCall func(context.Context, *NodePool) (*container.Operation, error)

func newBackgroundClient(program context.Context, pools *gke) *backgroundClient {
	return &backgroundClient{
		gke:     pools,
		program: program,
		backoff: newBackoff(),
		writes:  map[types.UID]backgroundWrite{},
	}
}

// Start makes the client a source of its controller, which is how it gets the work queue.
func (c *backgroundClient) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	c.queue = queue
	return nil
}

func (c *backgroundClient) Observe(ctx context.Context, object managedPool) (managed.ExternalObservation, error) {
	last := c.lastWrite(object)
	if last.running {
		return managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}, nil
	}
	observed, err := c.gke.observe(ctx, object.pool())
	if observed.ResourceUpToDate && !meta.WasDeleted(object) {
		last.failure = nil
		c.setLastWrite(object, last)
	}
	if last.verb != "" {
		object.SetConditions(last.condition())
	}
	return observed, err
}

func (c *backgroundClient) Create(_ context.Context, object managedPool) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, c.begin(object, "Create", c.gke.create)
}

func (c *backgroundClient) Update(_ context.Context, object managedPool) (managed.ExternalUpdate, error) {
	return managed.ExternalUpdate{}, c.begin(object, "Update", c.gke.update)
}

func (c *backgroundClient) Delete(_ context.Context, object managedPool) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, c.begin(object, "Delete", c.gke.delete)
}

func (*backgroundClient) Disconnect(context.Context) error { return nil }

// begin starts a write unless one is running, and returns the failure of the last that ended.
func (c *backgroundClient) begin(object managedPool, verb string, call writeCall) error {
	last := c.lastWrite(object)
	if !last.running {
		c.setLastWrite(object, backgroundWrite{verb: verb, running: true, failure: last.failure})
		go c.complete(deepCopy(object.pool()), verb, call)
	}
	return last.failure
}

func (c *backgroundClient) complete(pool *NodePool, verb string, call writeCall) {
	request := reconcile.Request{NamespacedName: types.NamespacedName{Namespace: pool.Namespace, Name: pool.Name}}
	if err := c.write(pool, call); err != nil {
		err = fmt.Errorf("async %s failed: %w", strings.ToLower(verb), err)
		ctrl.Log.Info("A background write failed", "request", request, "error", err.Error())
		c.setLastWrite(pool, backgroundWrite{verb: verb, failure: err})
		c.queue.AddAfter(request, c.backoff.When(request))
		return
	}
	c.setLastWrite(pool, backgroundWrite{verb: verb})
	c.backoff.Forget(request)
	c.queue.Add(request)
}

// write ends with a read, as a Terraform provider's writes do.
func (c *backgroundClient) write(pool *NodePool, call writeCall) error {
	operation, err := call(c.program, pool)
	if err != nil {
		return err
	}
	if err := c.gke.wait(c.program, pool, operation); err != nil {
		return err
	}
	_, err = c.gke.observe(c.program, pool)
	return err
}

func (c *backgroundClient) lastWrite(object metav1.Object) backgroundWrite {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.writes[object.GetUID()]
}

func (c *backgroundClient) setLastWrite(object metav1.Object, write backgroundWrite) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.writes[object.GetUID()] = write
}

func (w backgroundWrite) condition() xp.Condition {
	condition := xp.Condition{
		Type: "LastAsyncOperation", Status: corev1.ConditionTrue, Reason: "Success", LastTransitionTime: metav1.Now(),
	}
	if w.failure != nil {
		condition.Status, condition.Message = corev1.ConditionFalse, w.failure.Error()
		condition.Reason = xp.ConditionReason("Async" + w.verb + "Failure")
	}
	return condition
}

package main

import (
	"encoding/json"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xp "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
)

// The CRDs of these kinds are in the folder crds.
var (
	syncKind       = schema.GroupVersionKind{Group: "container.gcp.sync.example.org", Version: "v1", Kind: "NodePool"}
	backgroundKind = schema.GroupVersionKind{Group: "container.gcp.background.example.org", Version: "v1", Kind: "NodePool"}
)

func newScheme() *runtime.Scheme {
	scheme := clientscheme.Scheme
	add := func(kind schema.GroupVersionKind, one, list runtime.Object) {
		scheme.AddKnownTypeWithName(kind, one)
		scheme.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), list)
		metav1.AddToGroupVersion(scheme, kind.GroupVersion())
	}
	add(syncKind, &SyncNodePool{}, &List[SyncNodePool]{})
	add(backgroundKind, &BackgroundNodePool{}, &List[BackgroundNodePool]{})
	return scheme
}

// Parameters has Terraform's names, as Upjet's kinds do, so some differ from those on the wire.
type Parameters struct {
	Project          string      `json:"project"`
	Location         string      `json:"location"`
	Cluster          string      `json:"cluster"`
	InitialNodeCount int64       `json:"initialNodeCount,omitempty"`
	NodeLocations    []string    `json:"nodeLocations,omitempty"`
	Version          string      `json:"version,omitempty"`
	NodeConfig       *NodeConfig `json:"nodeConfig,omitempty"`
}

// NodeConfig describes a pool's machines.
type NodeConfig struct {
	MachineType string            `json:"machineType,omitempty"`
	ImageType   string            `json:"imageType,omitempty"`
	DiskType    string            `json:"diskType,omitempty"`
	DiskSizeGb  int64             `json:"diskSizeGb,omitempty"`
	OauthScopes []string          `json:"oauthScopes,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Tags        []string          `json:"tags,omitempty"`
}

// Observation is the pool as it was last read: every parameter, and the outputs.
type Observation struct {
	Parameters        `json:",inline"`
	ID                string   `json:"id,omitempty"`
	InstanceGroupURLs []string `json:"instanceGroupUrls,omitempty"`
}

// Spec is the spec of both kinds. The namespaced kind's CRD has only the first two fields.
type Spec struct {
	ForProvider        Parameters            `json:"forProvider"`
	ManagementPolicies xp.ManagementPolicies `json:"managementPolicies,omitempty"`
	DeletionPolicy     xp.DeletionPolicy     `json:"deletionPolicy,omitempty"`
	ProviderConfigRef  *xp.Reference         `json:"providerConfigRef,omitempty"`
}

// Status is the status of both kinds.
type Status struct {
	xp.ManagedResourceStatus `json:",inline"`
	AtProvider               *Observation `json:"atProvider,omitempty"`
}

// NodePool is what both kinds share.
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

type managedPool interface {
	resource.Managed
	pool() *NodePool
}

func (p *NodePool) pool() *NodePool                               { return p }
func (p *NodePool) GetCondition(t xp.ConditionType) xp.Condition  { return p.Status.GetCondition(t) }
func (p *NodePool) SetConditions(c ...xp.Condition)               { p.Status.SetConditions(c...) }
func (p *NodePool) GetManagementPolicies() xp.ManagementPolicies  { return p.Spec.ManagementPolicies }
func (p *NodePool) SetManagementPolicies(m xp.ManagementPolicies) { p.Spec.ManagementPolicies = m }

// SyncNodePool is cluster-scoped and has a deletion policy, as the kinds of Crossplane 1 do.
type SyncNodePool struct {
	NodePool `json:",inline"`
}

// The reconciler honours a deletion policy only on a kind that has all of these methods.
var _ resource.LegacyManaged = &SyncNodePool{}

func (p *SyncNodePool) DeepCopyObject() runtime.Object                           { return deepCopy(p) }
func (p *SyncNodePool) GetDeletionPolicy() xp.DeletionPolicy                     { return p.Spec.DeletionPolicy }
func (p *SyncNodePool) SetDeletionPolicy(d xp.DeletionPolicy)                    { p.Spec.DeletionPolicy = d }
func (p *SyncNodePool) GetProviderConfigReference() *xp.Reference                { return p.Spec.ProviderConfigRef }
func (p *SyncNodePool) SetProviderConfigReference(r *xp.Reference)               { p.Spec.ProviderConfigRef = r }
func (p *SyncNodePool) GetWriteConnectionSecretToReference() *xp.SecretReference { return nil }
func (p *SyncNodePool) SetWriteConnectionSecretToReference(*xp.SecretReference)  {}

// BackgroundNodePool is namespaced, as the kinds of Crossplane 2 are.
type BackgroundNodePool struct {
	NodePool `json:",inline"`
}

func (p *BackgroundNodePool) DeepCopyObject() runtime.Object { return deepCopy(p) }
func (p *BackgroundNodePool) GetWriteConnectionSecretToReference() *xp.LocalSecretReference {
	return nil
}
func (p *BackgroundNodePool) SetWriteConnectionSecretToReference(*xp.LocalSecretReference) {}

// List is the list type of either kind.
type List[T any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []T `json:"items"`
}

func (l *List[T]) DeepCopyObject() runtime.Object { return deepCopy(l) }

// deepCopy goes through JSON, which is fast enough here and needs no generated code.
func deepCopy[T any](original *T) *T {
	copied := new(T)
	text, err := json.Marshal(original)
	if err == nil {
		err = json.Unmarshal(text, copied)
	}
	if err != nil {
		panic(err)
	}
	return copied
}

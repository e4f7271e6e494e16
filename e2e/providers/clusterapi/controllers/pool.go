package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster API only mirrors a MachinePool's machines. Making and choosing them is the infrastructure provider's job.

func (s *standIn) resizePools(ctx context.Context) error {
	pools := &clusterv1.MachinePoolList{}
	err := s.List(ctx, pools)
	for _, pool := range pools.Items {
		if s.pools[pool.UID] == nil {
			s.pools[pool.UID] = sets.New[string]()
		}
		if names := s.pools[pool.UID]; len(names) != int(*pool.Spec.Replicas) {
			err = errors.Join(err, s.grow(ctx, &pool, names), s.shrink(ctx, &pool, names), s.publish(ctx, &pool, names))
		}
	}
	return err
}

func (s *standIn) grow(ctx context.Context, pool *clusterv1.MachinePool, names sets.Set[string]) error {
	for len(names) < int(*pool.Spec.Replicas) {
		m := standInObject(machineKind, pool.Namespace, pool.Name+"-"+rand.String(8))
		m.SetLabels(map[string]string{clusterv1.MachinePoolNameLabel: pool.Name, clusterv1.ClusterNameLabel: pool.Spec.ClusterName})
		if err := s.Create(ctx, m); err != nil {
			return err
		}
		names.Insert(m.GetName())
	}
	return nil
}

// shrink takes marked machines first, and then goes by name.
func (s *standIn) shrink(ctx context.Context, pool *clusterv1.MachinePool, names sets.Set[string]) error {
	machines := &clusterv1.MachineList{}
	if err := s.direct.List(ctx, machines, client.InNamespace(pool.Namespace)); err != nil {
		return err
	}
	marked := slices.DeleteFunc(slices.Clone(machines.Items), func(m clusterv1.Machine) bool {
		return !metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation)
	})
	for _, m := range slices.Concat(marked, machines.Items) {
		if len(names) > int(*pool.Spec.Replicas) && names.Has(m.Name) {
			if err := s.Delete(ctx, &m); err != nil {
				return err
			}
			names.Delete(m.Name)
		}
	}
	return nil
}

func (s *standIn) publish(ctx context.Context, pool *clusterv1.MachinePool, names sets.Set[string]) error {
	ids := []string{}
	for _, name := range sets.List(names) {
		ids = append(ids, providerID(name))
	}
	ref := pool.Spec.Template.Spec.InfrastructureRef
	return s.merge(ctx, standInObject(ref.Kind, pool.Namespace, ref.Name), `{"spec": {"providerIDList": %s}, "status": {"replicas": %d}}`, must(json.Marshal(ids)), len(ids))
}

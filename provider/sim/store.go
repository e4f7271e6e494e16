package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const stateKey = "state.json"

func (g group) stateName() string { return "shardscaler-sim-" + g.Name }

// load returns the stored state, storing the initial one if there is none.
func (g group) load(ctx context.Context) (state, error) {
	configMaps := g.client.CoreV1().ConfigMaps(g.namespace)
	stored, err := configMaps.Get(ctx, g.stateName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		stored, err = configMaps.Create(ctx, g.encode(initialState(g.InitialSize, g.Image)), metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		stored, err = configMaps.Get(ctx, g.stateName(), metav1.GetOptions{})
	}
	if err != nil {
		return state{}, fmt.Errorf("reading the simulated group's state: %w", err)
	}
	s := state{version: stored.ResourceVersion}
	if err := json.Unmarshal([]byte(stored.Data[stateKey]), &s); err != nil {
		return state{}, fmt.Errorf("ConfigMap %s/%s is damaged: %w", g.namespace, stored.Name, err)
	}
	if s.Format != stateFormat {
		return state{}, fmt.Errorf("ConfigMap %s/%s has format %d, and this version reads only %d", g.namespace, stored.Name,
			s.Format, stateFormat)
	}
	return s, nil
}

// save stores a state if the one that it was made from is still the latest.
func (g group) save(ctx context.Context, s state) (state, error) {
	stored, err := g.client.CoreV1().ConfigMaps(g.namespace).Update(ctx, g.encode(s), metav1.UpdateOptions{})
	if err != nil {
		return state{}, fmt.Errorf("storing the simulated group's state: %w", err)
	}
	s.version = stored.ResourceVersion
	return s, nil
}

// update stores an edit of s, or of whatever has replaced s. An edit that leaves
// the instances as they are is not stored.
func (g group) update(ctx context.Context, s state, edit func(*state)) (state, error) {
	for {
		before := slices.Clone(s.Instances)
		edit(&s)
		if slices.Equal(before, s.Instances) {
			return s, nil
		}
		saved, err := g.save(ctx, s)
		if !apierrors.IsConflict(err) {
			return saved, err
		}
		if s, err = g.load(ctx); err != nil {
			return state{}, err
		}
	}
}

func (g group) encode(s state) *corev1.ConfigMap {
	text, _ := json.Marshal(s) // Integers and strings always encode.
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: g.stateName(), ResourceVersion: s.version, Labels: map[string]string{GroupLabel: g.Name}},
		Data:       map[string]string{stateKey: string(text)},
	}
}

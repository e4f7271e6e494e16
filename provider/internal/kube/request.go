package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/provider"
)

// Decode fills in a T from the fields that it names.
func Decode[T any](object *unstructured.Unstructured) (*T, error) {
	decoded := new(T)
	return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, decoded)
}

// Fetch sends a request whose answer is JSON.
func Fetch[T any](ctx context.Context, request *rest.Request) (*T, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw() // Its error is the same, with less detail.
	decoded := new(T)
	return decoded, json.Unmarshal(body, decoded)
}

// Write sends a request once: client-go would repeat it after some server errors, and hide that the first may
// have landed. The server's error is kept. A conflict also wraps ErrStale, and another certain failure ErrRefused.
func Write(ctx context.Context, request *rest.Request) error {
	err := request.MaxRetries(0).Do(ctx).Error()
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsConflict(err):
		return fmt.Errorf("%w: %w", provider.ErrStale, err)
	case answered && status.Status().Code < http.StatusInternalServerError && status.Status().Code != http.StatusRequestTimeout:
		return Refused(err)
	}
	return err
}

// Refused marks the error of a change that was never sent.
func Refused(err error) error {
	if errors.Is(err, provider.ErrRefused) {
		return err
	}
	return fmt.Errorf("%w: %w", provider.ErrRefused, err)
}

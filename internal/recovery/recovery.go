// Package recovery turns panics into errors, so that a fault in one group's work takes down no other's.
package recovery

import (
	"fmt"
	"runtime/debug"

	"k8s.io/klog/v2"
)

// Into must be deferred. It stores a panic in err. Unlike apimachinery's RecoverFromPanic it sends
// the stack to the log only, since errors end up in events and in the shared state.
func Into(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
		klog.ErrorS(*err, "This is a bug in shardscaler", "stack", string(debug.Stack()))
	}
}

// Do returns work's error, or one that tells of its panic.
func Do(work func() error) (err error) {
	defer Into(&err)
	return work()
}

// Get is Do for work that has a result.
func Get[T any](work func() (T, error)) (result T, err error) {
	defer Into(&err)
	return work()
}

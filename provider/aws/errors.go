package aws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider"
)

// once turns the SDK's retries off for a call, whatever AWS_MAX_ATTEMPTS says.
func once(o *autoscaling.Options) { o.Retryer = sdk.NopRetryer{} }

// outcome marks the errors of a write after which it certainly will not happen.
func outcome(ctx context.Context, err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	if busy(err) || rejected(err) || network != nil && network.Op == "dial" {
		return unsent(ctx, err)
	}
	return err
}

// unsent marks an error that left the group as it was. A busy API is no fault
// of the group, so it counts as stale: the change is decided again, with no back-off.
func unsent(ctx context.Context, err error) error {
	if busy(err) {
		klog.FromContext(ctx).Error(err, "AWS is too busy for a change")
		return fmt.Errorf("%w, or may have: %w", provider.ErrStale, err)
	}
	return fmt.Errorf("%w: %w", provider.ErrRefused, err)
}

func busy(err error) bool {
	_, throttled := retry.DefaultThrottleErrorCodes[codeOf(err)]
	return throttled || codeOf(err) == "ResourceContention"
}

// rejected is true when AWS itself, and not some proxy's error page, blames the request.
func rejected(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	code := codeOf(err)
	_, timedOut := retry.DefaultRetryableErrorCodes[code]
	return answered && code != "" && code != "UnknownError" && !timedOut &&
		response.HTTPStatusCode() >= http.StatusBadRequest && response.HTTPStatusCode() < http.StatusInternalServerError
}

func denied(err error) bool { return strings.HasPrefix(codeOf(err), "AccessDenied") }

// steady rewords a failed call without what differs from one request to the
// next, so that a lasting fault is stored and reported once.
func steady(err error) error {
	call, isCall := errors.AsType[*smithy.OperationError](err)
	fault, answered := errors.AsType[smithy.APIError](err)
	if !isCall || !answered {
		return err
	}
	return fmt.Errorf("%s %s: %w", call.Service(), call.Operation(), &smithy.GenericAPIError{
		Code: fault.ErrorCode(), Message: strings.Split(fault.ErrorMessage(), " Encoded authorization failure message")[0],
	})
}

func codeOf(err error) string {
	if fault, ok := errors.AsType[smithy.APIError](err); ok {
		return fault.ErrorCode()
	}
	return ""
}

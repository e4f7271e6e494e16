package memapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// format is the encoding that a client asked for.
type format struct{ runtime.SerializerInfo }

func negotiate(accept string) format {
	mediaType := runtime.ContentTypeJSON
	if strings.HasPrefix(accept, runtime.ContentTypeProtobuf) {
		mediaType = runtime.ContentTypeProtobuf
	}
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return format{info}
}

func (f format) encode(o runtime.Object) ([]byte, error) {
	switch o.(type) {
	case *customObject, *customList:
		return json.Marshal(o)
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(o)
	if err != nil {
		return nil, err
	}
	o = o.DeepCopyObject() // Other requests are reading the stored one.
	o.GetObjectKind().SetGroupVersionKind(kinds[0])
	return runtime.Encode(f.Serializer, o)
}

func (f format) response(code int, o runtime.Object) (*http.Response, error) {
	data, err := f.encode(o)
	if err != nil {
		return nil, err
	}
	return bytesResponse(code, f.MediaType, data), nil
}

func bytesResponse(code int, mediaType string, data []byte) *http.Response {
	return streamResponse(code, mediaType, io.NopCloser(bytes.NewReader(data)))
}

func streamResponse(code int, mediaType string, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {mediaType}}, Body: body, ContentLength: -1}
}

func statusOf(err error) *metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewInternalError(err)
	}
	return &known.ErrStatus
}

func success(code int32) *metav1.Status {
	return &metav1.Status{Status: metav1.StatusSuccess, Code: code}
}

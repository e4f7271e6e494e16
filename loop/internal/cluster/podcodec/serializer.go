package podcodec

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// readAhead is how much of a watch is read at once. After nearly every read, HTTP/2 writes to the server to ask for more.
const readAhead = 256 << 10

// An encoded object is this prefix, and then a runtime.Unknown that has the object's kind and its message.
var (
	objectPrefix   = []byte("k8s\x00")
	typeMetaNumber = numberOf[runtime.Unknown]("TypeMeta")
	kindNumber     = numberOf[runtime.TypeMeta]("Kind")
	messageNumber  = numberOf[runtime.Unknown]("Raw")

	eventTypeNumber   = numberOf[metav1.WatchEvent]("Type")
	eventObjectNumber = numberOf[metav1.WatchEvent]("Object")
	rawNumber         = numberOf[runtime.RawExtension]("Raw")
)

// codecs are client-go's, with other decoders for protobuf.
type codecs struct {
	runtime.NegotiatedSerializer
	mediaTypes []runtime.SerializerInfo
}

func newCodecs() (codecs, *objectSerializer) {
	objects := &objectSerializer{}
	standard := scheme.Codecs.WithoutConversion()
	mediaTypes := slices.Clone(standard.SupportedMediaTypes())
	for i, info := range mediaTypes {
		if info.MediaType == runtime.ContentTypeProtobuf {
			stream := info.StreamSerializer
			objects.Serializer = info.Serializer
			mediaTypes[i].Serializer = objects
			mediaTypes[i].StreamSerializer = &runtime.StreamSerializerInfo{
				Serializer: eventSerializer{stream.Serializer}, Framer: bufferedFramer{stream.Framer},
			}
		}
	}
	return codecs{standard, mediaTypes}, objects
}

func (c codecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

// objectSerializer decodes pods and their lists. It leaves the rest, such as the Status of a failure, to the standard one.
type objectSerializer struct {
	runtime.Serializer
	pods decoder
}

func (s *objectSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if into == nil {
		switch kind, message := unwrap(data); string(kind) {
		case "Pod":
			pod := newPod()
			return pod, nil, s.pods.decodePod(message, pod)
		case "PodList":
			list := &metainternalversion.List{}
			return list, nil, s.pods.decodeList(message, list)
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

// unwrap returns no kind if the data is not an encoded object.
func unwrap(data []byte) (kind, message []byte) {
	unknown, prefixed := bytes.CutPrefix(data, objectPrefix)
	kind, kindErr := contentAt(unknown, typeMetaNumber, kindNumber)
	message, messageErr := contentAt(unknown, messageNumber)
	if !prefixed || kindErr != nil || messageErr != nil {
		return nil, nil
	}
	return kind, message
}

// eventSerializer does not copy an event's object out of the read buffer. client-go decodes that before it reads on.
type eventSerializer struct{ runtime.Serializer }

func (s eventSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	event, isEvent := into.(*metav1.WatchEvent)
	if !isEvent {
		return s.Serializer.Decode(data, defaults, into)
	}
	eventType, err := contentAt(data, eventTypeNumber)
	if err != nil {
		return nil, nil, err
	}
	event.Type = string(eventType)
	event.Object.Raw, err = contentAt(data, eventObjectNumber, rawNumber)
	return event, nil, err
}

type bufferedFramer struct{ runtime.Framer }

func (f bufferedFramer) NewFrameReader(body io.ReadCloser) io.ReadCloser {
	return f.Framer.NewFrameReader(struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(body, readAhead), body})
}

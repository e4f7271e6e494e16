package expander

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/simulator"
)

// certificate writes a new one for loopback to a file.
func certificate(t *testing.T) (file string, pair tls.Certificate) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	expect.NoError(t, err)
	file = filepath.Join(t.TempDir(), "ca.crt")
	expect.NoError(t, os.WriteFile(file, cert, 0o600))
	return file, expect.Must(tls.X509KeyPair(cert, key))
}

// serve starts a server that knows the protocol only by its field numbers, and so checks the generated code too.
func serve(t *testing.T, choose func(request []byte) ([]string, error)) config.GRPCExpander {
	file, pair := certificate(t)
	server := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&pair)), grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(call)
		expect.Equal(t, "method", method, "/grpcplugin.Expander/BestOptions")
		var request, reply emptypb.Empty
		if err := call.RecvMsg(&request); err != nil {
			return err
		}
		ids, err := choose(request.ProtoReflect().GetUnknown())
		if err != nil {
			return err
		}
		first := protowire.AppendTag(nil, 1, protowire.BytesType)[:1:1]
		var options []byte
		for _, id := range ids {
			options = append(options, protowire.AppendBytes(first, protowire.AppendString(first, id))...)
		}
		reply.ProtoReflect().SetUnknown(options)
		return call.SendMsg(&reply)
	}))
	listener := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return config.GRPCExpander{URL: listener.Addr().String(), Cert: file}
}

// field returns each value that a message has for a field. A number is returned as it is encoded.
func field(message []byte, number protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		n, kind, tag := protowire.ConsumeTag(message)
		end := tag + protowire.ConsumeFieldValue(n, kind, message[tag:])
		value := message[tag:end]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if n == number {
			values = append(values, value)
		}
		message = message[end:]
	}
	return values
}

func newAPI(t *testing.T) kubernetes.Interface {
	server := memapi.New()
	t.Cleanup(server.Close)
	return kubernetes.NewForConfigOrDie(server.Config())
}

func offer(id string, pods ...*simulator.Pod) scaleup.Offer {
	node := &simulator.Node{Labels: map[string]string{"pool": id}, Capacity: simulator.Resources{MilliCPU: 4000}}
	return scaleup.Offer{Group: &view.Group{ID: id, Template: &simulator.NodeTemplate{Node: node}}, Nodes: 3, Pods: pods}
}

func TestARequestHasWholePodsAndNodesForOldAndNewServers(t *testing.T) {
	api := newAPI(t)
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2")}}
	var pods []*simulator.Pod
	for _, name := range []string{"pending", "moving", "headroom"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Annotations: map[string]string{"team": "shop"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Resources: requests}}},
		}
		if name == "moving" {
			pod.Spec.NodeName = "old"
		}
		if name != "headroom" {
			pod = expect.Must(api.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{}))
		}
		pods = append(pods, simulator.NewInterner().Pod(pod))
	}
	received := make(chan []byte, 1)
	options := serve(t, func(request []byte) ([]string, error) { received <- request; return nil, nil })
	expect.Must(expect.Must(NewClient(options, api.CoreV1())).Choose(t.Context(), []scaleup.Offer{offer("a", pods...)}))

	request := <-received
	option := field(request, 1)[0]
	expect.Equal(t, "group and count", [][]byte{field(option, 1)[0], field(option, 2)[0]}, [][]byte{[]byte("a"), {3}})
	for _, number := range []protowire.Number{4, 5} {
		var got []string
		for _, encoded := range field(option, number) {
			var pod corev1.Pod
			expect.NoError(t, pod.Unmarshal(encoded))
			got = append(got, pod.Name+"/"+pod.Annotations["team"]+"/"+pod.Spec.Containers[0].Resources.Requests.Cpu().String())
		}
		expect.Equal(t, "pods", got, []string{"pending/shop/2", "moving/shop/2", "headroom//2"})
	}
	for _, number := range []protowire.Number{2, 3} {
		entry := field(request, number)[0]
		var node corev1.Node
		expect.NoError(t, node.Unmarshal(field(entry, 2)[0]))
		expect.Equal(t, "node", []string{string(field(entry, 1)[0]), node.Labels["pool"], node.Status.Allocatable.Cpu().String()}, []string{"a", "a", "4"})
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestReplies(t *testing.T) {
	for name, test := range map[string]struct {
		reply, want []string
		failure     error
		wantError   string
	}{
		"a choice":         {reply: []string{"b", "unknown"}, want: []string{"b"}},
		"empty":            {},
		"only unknown IDs": {reply: []string{"unknown"}, wantError: `not offered, such as "unknown"`},
		"an error":         {failure: errors.New("out of order"), wantError: "out of order"},
	} {
		options := serve(t, func([]byte) ([]string, error) { return test.reply, test.failure })
		got, err := expect.Must(NewClient(options, nil)).Choose(t.Context(), []scaleup.Offer{offer("a"), offer("b")})
		expect.Equal(t, name, got, test.want)
		if test.wantError == "" {
			expect.NoError(t, err)
		} else {
			wantError(t, err, test.wantError)
		}
	}
}

func TestTheServerIsVerifiedWithTheFileAsItIsNow(t *testing.T) {
	options := serve(t, func([]byte) ([]string, error) { return []string{"a"}, nil })
	right := options.Cert
	options.Cert, _ = certificate(t)
	client := expect.Must(NewClient(options, nil))
	_, err := client.Choose(t.Context(), []scaleup.Offer{offer("a")})
	wantError(t, err, "unknown authority")

	expect.NoError(t, os.Rename(right, options.Cert))
	expect.Equal(t, "chosen", expect.Must(client.Choose(t.Context(), []scaleup.Offer{offer("a")})), []string{"a"})
}

func TestBadOptionsAreNamed(t *testing.T) {
	const address = "127.0.0.1:7000"
	file, _ := certificate(t)
	for options, want := range map[config.GRPCExpander]string{
		{URL: address}:                          "needs both",
		{Cert: file}:                            "needs both",
		{URL: "https://" + address, Cert: file}: "without a scheme",
		{URL: address, Cert: file + ".missing"}: "no such file",
		{URL: address, Cert: "client_test.go"}:  "--grpc-expander-cert must name a file of PEM certificates",
	} {
		_, err := NewClient(options, nil)
		wantError(t, err, want)
	}
}

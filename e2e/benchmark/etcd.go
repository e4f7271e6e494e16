package main

import (
	"context"
	"fmt"
	"path"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// writesPerTransaction is within etcd's default limit of 128.
const writesPerTransaction = 100

// The field numbers of etcd's TxnRequest, RequestOp, PutRequest and DeleteRangeRequest.
const (
	txnSuccess                = 2
	opPut, opDeleteRange      = 2, 3
	putKey, putValue          = 1, 2
	deleteKey, deleteRangeEnd = 1, 2
)

// write is one operation of a transaction.
type write = message

var storageEncoder = scheme.Codecs.WithoutConversion().EncoderForVersion(
	protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), schema.GroupVersions{corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion})

// etcd writes behind the API server's back. Through the API server, a burst would take minutes to arrive.
type etcd struct{ *grpc.ClientConn }

func connectToEtcd(address string) (etcd, error) {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return etcd{connection}, err
}

func (e etcd) commit(ctx context.Context, writes []write) error {
	for some := range slices.Chunk(writes, writesPerTransaction) {
		var request, reply message
		for _, w := range some {
			request = request.withBytes(txnSuccess, w)
		}
		if err := e.Invoke(ctx, "/etcdserverpb.KV/Txn", &request, &reply, grpc.ForceCodec(messageCodec{})); err != nil {
			return fmt.Errorf("writing to etcd: %w", err)
		}
	}
	return nil
}

// The API server's names for some resources in its keys.
const nodeKeys, podKeys, replicaSetKeys = "minions", "pods", "replicasets"

func key(resource, namespace, name string) string {
	return path.Join("/registry", resource, namespace, name)
}

func put(resource string, object interface {
	runtime.Object
	metav1.Object
}) write {
	value := runtime.EncodeOrDie(storageEncoder, object)
	request := message{}.withText(putKey, key(resource, object.GetNamespace(), object.GetName())).withText(putValue, value)
	return write{}.withBytes(opPut, request)
}

func remove(resource, namespace, name string) write {
	return write{}.withBytes(opDeleteRange, message{}.withText(deleteKey, key(resource, namespace, name)))
}

func removeAll(resource, namespace string) write {
	folder := key(resource, namespace, "")
	const afterSlash = "0"
	return write{}.withBytes(opDeleteRange, message{}.withText(deleteKey, folder+"/").withText(deleteRangeEnd, folder+afterSlash))
}

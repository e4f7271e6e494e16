package kubelet

import (
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// routes serves what the API server asks for on behalf of a client that follows a pod's log.
func (k *kubelet) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		pod, err := k.client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
		if c := k.container(pod.UID); err == nil && c != nil {
			c.follow(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
	return routes
}

func (c *container) follow(w http.ResponseWriter, r *http.Request) {
	for sent := 0; r.Context().Err() == nil; time.Sleep(interval) {
		ended := c.process.State() != nil
		log := c.process.Log()
		if _, err := io.WriteString(w, log[sent:]); err != nil || ended {
			return
		}
		sent = len(log)
		w.(http.Flusher).Flush()
	}
}

//go:build e2e

package aws

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const image = "ami-12345678"

var versions = map[string]string{"autoscaling": "2011-01-01", "ec2": "2016-11-15"}

// ask calls moto behind the provider's back, and decodes its answer into result, if that is not nil.
func ask(service, action string, parameters map[string]string, result any) error {
	form := url.Values{"Action": {action}, "Version": {versions[service]}}
	for name, value := range parameters {
		form.Set(name, value)
	}
	body, err := post(service, "/", "application/x-www-form-urlencoded", form.Encode())
	if err != nil || result == nil {
		return err
	}
	return xml.Unmarshal(body, result)
}

func post(service, path, contentType, content string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, moto.String()+path, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	// moto checks no signature, but takes the region and the service from it.
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=test/20260101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", region, service))
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", content, reply.Status, body)
	}
	return body, err
}

// createGroup makes an empty group of four-core instances. Its nodes have the label pool=name.
func createGroup(t *testing.T, name string, tags map[string]string) {
	t.Helper()
	createTemplate(t, name)
	createGroupFrom(t, name, tags, map[string]string{"LaunchTemplate.LaunchTemplateName": name, "LaunchTemplate.Version": "$Latest"})
}

func createTemplate(t *testing.T, name string) {
	t.Helper()
	expect.NoError(t, ask("ec2", "CreateLaunchTemplate", map[string]string{
		"LaunchTemplateName": name, "LaunchTemplateData.InstanceType": "m5.xlarge", "LaunchTemplateData.ImageId": image,
	}, nil))
}

// createGroupFrom takes the parameters that say what the group launches.
func createGroupFrom(t *testing.T, name string, tags, launch map[string]string) {
	t.Helper()
	group := map[string]string{"AutoScalingGroupName": name, "MinSize": "0", "MaxSize": "10", "DesiredCapacity": "0", "AvailabilityZones.member.1": zone}
	maps.Copy(group, launch)
	all := map[string]string{"k8s.io/cluster-autoscaler/node-template/label/pool": name}
	maps.Copy(all, tags)
	for i, key := range slices.Sorted(maps.Keys(all)) {
		tag := fmt.Sprint("Tags.member.", i+1)
		group[tag+".Key"], group[tag+".Value"], group[tag+".PropagateAtLaunch"] = key, all[key], "false"
	}
	expect.NoError(t, ask("autoscaling", "CreateAutoScalingGroup", group, nil))
}

// group is an Auto Scaling group as moto has it.
type group struct {
	DesiredCapacity int
	Instances       []string `xml:"Instances>member>InstanceId"`
}

func describe(name string) (group, error) {
	var reply struct {
		Group group `xml:"DescribeAutoScalingGroupsResult>AutoScalingGroups>member"`
	}
	err := ask("autoscaling", "DescribeAutoScalingGroups", map[string]string{"AutoScalingGroupNames.member.1": name}, &reply)
	return reply.Group, err
}

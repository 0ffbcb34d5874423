package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
)

var awsConfig = aws.Config{
	Region:     "us-east-1",
	HTTPClient: &http.Client{Transport: recordingTransport{}},
	Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
	}),
	// The waits between attempts are random, so the usual three could all fall within one throttle.
	RetryMaxAttempts: 10,
}

func awsCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// snsTopic speaks the query protocol.
func snsTopic(ctx context.Context, arn string) setting {
	client := sns.NewFromConfig(awsConfig)
	return setting{
		code: awsCode,
		read: func() (string, error) {
			topic, err := client.GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: &arn})
			if err != nil {
				return "", err
			}
			return topic.Attributes["DisplayName"], nil
		},
		write: func(value string) (string, error) {
			_, err := client.SetTopicAttributes(ctx, &sns.SetTopicAttributesInput{
				TopicArn: &arn, AttributeName: new("DisplayName"), AttributeValue: &value,
			})
			return "", err
		},
	}
}

// sqsQueue speaks awsJson.
func sqsQueue(ctx context.Context, url string) setting {
	client := sqs.NewFromConfig(awsConfig)
	return setting{
		code: awsCode,
		read: func() (string, error) {
			queue, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
				QueueUrl: &url, AttributeNames: []sqstypes.QueueAttributeName{"All"},
			})
			if err != nil {
				return "", err
			}
			return queue.Attributes["DelaySeconds"], nil
		},
		write: func(value string) (string, error) {
			_, err := client.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{
				QueueUrl: &url, Attributes: map[string]string{"DelaySeconds": value},
			})
			return "", err
		},
	}
}

// cloudWatchAlarm speaks CBOR.
func cloudWatchAlarm(ctx context.Context, name string) setting {
	client := cloudwatch.NewFromConfig(awsConfig)
	describe := &cloudwatch.DescribeAlarmsInput{AlarmNames: []string{name}}
	return setting{
		code: awsCode,
		read: func() (string, error) {
			found, err := client.DescribeAlarms(ctx, describe)
			if err != nil || len(found.MetricAlarms) == 0 {
				return "", err
			}
			return fmt.Sprint(*found.MetricAlarms[0].Threshold), nil
		},
		write: func(value string) (string, error) {
			_, err := client.PutMetricAlarm(ctx, &cloudwatch.PutMetricAlarmInput{
				AlarmName: &name, Namespace: new("lab"), MetricName: new("load"), Statistic: "Sum",
				Period: new(int32(60)), EvaluationPeriods: new(int32(1)),
				Threshold: new(must(strconv.ParseFloat(value, 64))), ComparisonOperator: "GreaterThanThreshold",
			})
			if err != nil {
				return "", err
			}
			return "", cloudwatch.NewAlarmExistsWaiter(client).Wait(ctx, describe, patience)
		},
	}
}

// eksNodeGroup speaks restJson. The group and its cluster have the same name.
func eksNodeGroup(ctx context.Context, name string) setting {
	client := eks.NewFromConfig(awsConfig)
	describe := &eks.DescribeNodegroupInput{ClusterName: &name, NodegroupName: &name}
	waitForUpdate := func(id *string) error {
		return pollUntilDone(func() (bool, error) {
			polled, err := client.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &name, NodegroupName: &name, UpdateId: id})
			return err == nil && polled.Update.Status == ekstypes.UpdateStatusSuccessful, err
		})
	}
	return setting{
		code: awsCode,
		read: func() (string, error) {
			group, err := client.DescribeNodegroup(ctx, describe)
			if err != nil {
				return "", err
			}
			return group.Nodegroup.Labels["team"], nil
		},
		write: func(value string) (string, error) {
			begun, err := client.UpdateNodegroupConfig(ctx, &eks.UpdateNodegroupConfigInput{
				ClusterName: &name, NodegroupName: &name,
				Labels: &ekstypes.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"team": value}},
			})
			if err != nil {
				return "", err
			}
			if err := waitForUpdate(begun.Update.Id); err != nil {
				return "", err
			}
			return "", eks.NewNodegroupActiveWaiter(client).Wait(ctx, describe, patience)
		},
		delete: func() error {
			_, err := client.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &name, NodegroupName: &name})
			if err != nil {
				return err
			}
			return eks.NewNodegroupDeletedWaiter(client).Wait(ctx, describe, patience)
		},
	}
}

// route53Record speaks restXml. The value is the last part of an address.
func route53Record(ctx context.Context, zone string) setting {
	const name, network = "a.example.com.", "192.0.2."
	client := route53.NewFromConfig(awsConfig)
	return setting{
		code: awsCode,
		read: func() (string, error) {
			listed, err := client.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone})
			if err != nil {
				return "", err
			}
			for _, set := range listed.ResourceRecordSets {
				if *set.Name == name {
					return strings.TrimPrefix(*set.ResourceRecords[0].Value, network), nil
				}
			}
			return "", nil
		},
		write: func(value string) (string, error) {
			upsert := route53types.Change{Action: "UPSERT", ResourceRecordSet: &route53types.ResourceRecordSet{
				Name: new(name), Type: "A", TTL: new(int64(60)),
				ResourceRecords: []route53types.ResourceRecord{{Value: new(network + value)}},
			}}
			begun, err := client.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
				HostedZoneId: &zone, ChangeBatch: &route53types.ChangeBatch{Changes: []route53types.Change{upsert}},
			})
			if err != nil {
				return "", err
			}
			waiter := route53.NewResourceRecordSetsChangedWaiter(client, func(o *route53.ResourceRecordSetsChangedWaiterOptions) {
				o.MinDelay, o.MaxDelay = pollInterval, 4*pollInterval
			})
			return "", waiter.Wait(ctx, &route53.GetChangeInput{Id: begun.ChangeInfo.Id}, patience)
		},
	}
}

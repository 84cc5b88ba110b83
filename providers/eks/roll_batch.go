package eks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice/providers/internal/batch"
	"sluice/providers/internal/fault"
	"sluice/providers/internal/kube"
	"sluice/schema"
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// keptAnnotation says that a node's scaleDownDisabled is a roll's, and holds the value that it replaced.
	keptAnnotation = ownTagPrefix + "scale-down-disabled-was"
	// endTimeout bounds putting a pool back, the deletion of a group included.
	endTimeout = time.Hour
)

func surgeOf(b batch.Batch) surge {
	s, _ := parseSurge(b.Notes[noteSurge]) // Start wrote it.
	return s
}

// capacity is how many nodes the pool's groups ask for.
func (r *roll) capacity() (nodes int32) {
	for _, s := range r.groups() {
		nodes += s.size().nodes
	}
	return nodes
}

func (r *roll) listNodes(ctx context.Context) (err error) {
	if r.listed == nil {
		r.listed, err = nodesByInstance(ctx, r.client)
	}
	return err
}

// begin notes the count that the batch must not go below.
func (r *roll) begin(_ context.Context, b batch.Batch) (batch.Result, error) {
	s, nodes := surgeOf(b), r.capacity()
	if b.Number == 1 {
		nodes = s.usual(nodes)
	}
	s.from, s.to = nodes, nodes+int32(len(b.Nodes))
	s.peak = max(s.peak, s.to)
	b.Notes[noteSurge] = s.String()
	delete(b.Notes, noteGrown)
	return batch.Result{Done: true}, nil
}

// grow asks for one new node for each of the batch's, and awaits them.
func (r *roll) grow(ctx context.Context, b batch.Batch) (batch.Result, error) {
	if err := r.keepNodes(ctx, true); err != nil {
		return result(false, err)
	}
	s := surgeOf(b)
	leaving, staying := r.count(b, r.step.Pacing.MinReady.Length())
	supplied, err := r.supply(ctx, s, max(s.from+leaving-r.capacity(), 0))
	if err != nil || !supplied || staying < s.from {
		return result(false, err)
	}
	b.Notes[noteGrown] = r.stamp()
	return result(true, nil)
}

// count returns how many of the batch's nodes are still there, and how many would be
// left without them: the other old ones, and the new ones that have been Ready for so long.
func (r *roll) count(b batch.Batch, steady time.Duration) (leaving, staying int32) {
	for id, i := range r.instances {
		node := r.listed[id]
		switch {
		case node != nil && slices.Contains(b.Nodes, node.Name):
			leaving++
		case i.outdated:
			staying++
		case node != nil && !i.starting:
			if length, ready := kube.ReadyFor(node, r.now); ready && length >= steady {
				staying++
			}
		}
	}
	return leaving, staying
}

// confirm looks again before each cordon, since new nodes may have gone after they were awaited.
func (r *roll) confirm(ctx context.Context, b batch.Batch, _ *corev1.Node) (batch.Result, error) {
	if err := r.listNodes(ctx); err != nil {
		return batch.Result{}, err
	}
	_, staying := r.count(b, 0)
	if staying >= surgeOf(b).from {
		return result(true, nil)
	}
	if r.since(b.Notes[noteGrown]) >= batch.DefaultTimeout {
		return result(false, fault.New(fault.Refused, "NewNodesLost", "nodes that were to take over from this batch have gone or are not Ready: see why, then retry"))
	}
	return batch.Result{WaitingFor: []schema.Wait{{Reason: batch.WaitNewNodes, Subject: r.step.Pool, Message: "waiting for lost nodes to be replaced"}}}, nil
}

func (r *roll) terminate(ctx context.Context, b batch.Batch, node *corev1.Node) (batch.Result, error) {
	outcome, err := result(true, r.remove(ctx, instanceOf(node), surgeOf(b).from))
	outcome.Harmless = true // A failure is a refusal, so the node can go back into service.
	return outcome, err
}

// remove terminates one instance, where lowering the count would let AWS pick. The count
// goes down with it, unless that would take it below floor: AWS then launches another.
func (r *roll) remove(ctx context.Context, id string, floor int32) error {
	i, serving := r.instances[id]
	if !serving {
		return nil
	}
	size := i.group.size()
	shrink := r.capacity() > floor && size.nodes > size.min
	_, err := write(ctx, r.cluster, r.autoscaling.TerminateInstanceInAutoScalingGroup,
		&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &shrink})
	if err != nil && strings.Contains(err.Error(), "Instance Id not found") {
		err, shrink = nil, false
	}
	// A request that may have arrived counts, so that the next one errs towards more nodes.
	if _, lost := errors.AsType[unanswered](err); shrink && (err == nil || lost) {
		i.group.DesiredCapacity = aws.Int32(size.nodes - 1)
	}
	if err == nil {
		delete(r.instances, id)
	}
	return err
}

// keepNodes tells the cluster autoscaler to leave the pool's nodes, or takes that back. It
// would otherwise remove new nodes while they are still empty. It may still add nodes.
func (r *roll) keepNodes(ctx context.Context, keep bool) error {
	return r.editNodes(ctx, func(node *corev1.Node) { setKept(node, keep) })
}

func (r *roll) editNodes(ctx context.Context, change func(*corev1.Node)) error {
	if err := r.listNodes(ctx); err != nil {
		return err
	}
	for _, id := range sortedKeys(r.instances) {
		if node := r.listed[id]; node != nil {
			if _, err := kube.Edit(ctx, r.client, node, change); err != nil {
				return err
			}
		}
	}
	return nil
}

func setKept(node *corev1.Node, keep bool) {
	was, ours := node.Annotations[keptAnnotation]
	switch now := node.Annotations[scaleDownDisabled]; {
	case keep && now != "true":
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, keptAnnotation, now)
		node.Annotations[scaleDownDisabled] = "true"
	case !keep && ours:
		delete(node.Annotations, keptAnnotation)
		if node.Annotations[scaleDownDisabled] = was; was == "" {
			delete(node.Annotations, scaleDownDisabled)
		}
	}
}

// end leaves the pool whole. It takes away no node that is Ready.
func (r *roll) end(ctx context.Context, b batch.Batch, outcome batch.Outcome) (batch.Result, error) {
	if b.Notes[noteEnding] == "" {
		b.Notes[noteEnding] = r.stamp()
	}
	if err := r.keepNodes(ctx, false); err != nil {
		return result(false, err)
	}
	s := surgeOf(b)
	proven, unready, strangers := r.survey()
	var removal batch.Result
	if outcome == batch.Failed && b.Notes[noteGrown] == "" && s.to > 0 && len(unready) > 0 && r.capacity() > s.from {
		var err error
		// An instance that AWS will not terminate must not keep the rest from being put back.
		if removal, err = result(false, r.remove(ctx, unready[0], s.from)); removal.Failure == nil {
			return removal, err
		}
	}
	done, err := r.restore(ctx, s, outcome, proven)
	switch {
	case err != nil:
	case done && removal.Failure != nil:
		return removal, nil
	case done && outcome == batch.Completed && len(strangers) > 0:
		err = notJoined(strangers)
	case !done && r.since(b.Notes[noteEnding]) > endTimeout:
		err = r.notRestored()
	}
	return result(done, err)
}

func (r *roll) notRestored() error {
	return fault.New(fault.Refused, "NotRestored", fmt.Sprintf("pool %s was not back at its own bounds, without its emptied groups, within %s: see its groups in AWS", r.step.Pool, endTimeout))
}

// survey reports whether a new node is Ready, and returns the new instances that are
// not, and the old ones that are in service and no node, which no drain can reach. Of the
// new ones, those that joined last come first: an earlier batch's may have pods.
func (r *roll) survey() (proven bool, unready, strangers []string) {
	for _, id := range sortedKeys(r.instances) {
		switch i, node := r.instances[id], r.listed[id]; {
		case i.outdated && node == nil && !i.starting:
			strangers = append(strangers, id)
		case i.outdated:
		case node != nil && kube.Ready(node):
			proven = true
		default:
			unready = append(unready, id)
		}
	}
	joined := func(id string) time.Time {
		if node := r.listed[id]; node != nil {
			return node.CreationTimestamp.Time
		}
		return r.now
	}
	slices.SortStableFunc(unready, func(a, b string) int { return joined(b).Compare(joined(a)) })
	return proven, unready, strangers
}

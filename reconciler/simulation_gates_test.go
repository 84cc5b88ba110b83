package reconciler

import (
	"io"
	"net/http"
	"strings"
	"time"
)

// gateState is what Prometheus has to say of a cluster.
type gateState string

const (
	calm     gateState = ""
	firing   gateState = "an alert fires"
	empty    gateState = "a gate's query has no result"
	noServer gateState = "Prometheus fails"
)

const gatePolicy = `gates: [{prometheus: {query: "${cluster}", below: 1}}], `

// gateRecord is what Prometheus has said of one cluster.
type gateRecord struct {
	state gateState
	// passedAt is when it last gave an answer that passes.
	passedAt time.Time
	// answered says that Sluice has been told of the present alert, and committed that Git has seen it.
	answered, committed bool
	// recoveredAt is when the last alert that Git saw ended.
	recoveredAt time.Time
}

func (s *simulation) answerQuery(r *http.Request) *http.Response {
	gate := &s.fleet.find(r.FormValue("query")).gate
	code, result := http.StatusOK, ""
	switch gate.state {
	case calm:
		result, gate.passedAt = `{"metric":{},"value":[0,"0"]}`, time.Now()
	case firing:
		result, gate.answered = `{"metric":{},"value":[0,"1"]}`, true
	case noServer:
		code = http.StatusBadGateway
	}
	if gate.state != calm {
		s.tally[string(gate.state)]++
	}
	body := `{"status":"success","data":{"resultType":"vector","result":[` + result + `]}}`
	return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader(body))}
}

func (s *simulation) troubleAGate(c *simulatedCluster) {
	gate := &c.gate
	if gate.state != calm {
		return
	}
	gate.state = pick(s, firing, firing, empty, noServer)
	s.say(string(gate.state), c.name)
	s.soon(func() {
		s.say("calms the gate of", c.name)
		if gate.committed {
			gate.recoveredAt = time.Now()
		}
		gate.state, gate.answered, gate.committed = calm, false, false
	})
}

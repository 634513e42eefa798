package listing

import (
	"cmp"
	"strconv"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/receipt"
)

// OCSF has no class for an agent's calls. The nearest is API Activity, with the profile security_control.
const (
	ocsfVersion         = "1.8.0"
	applicationCategory = 6
	apiActivityClass    = 6003
)

// A label is a value of one of OCSF's enumerations, with its caption.
type label struct {
	id      int
	caption string
}

var (
	activityRead = label{2, "Read"}

	severityInformational, severityLow = label{1, "Informational"}, label{2, "Low"}
	severityMedium, severityHigh       = label{3, "Medium"}, label{4, "High"}

	statusSuccess, statusFailure = label{1, "Success"}, label{2, "Failure"}

	actionUnknown, actionAllowed, actionDenied = label{0, "Unknown"}, label{1, "Allowed"}, label{2, "Denied"}

	dispositionAllowed, dispositionBlocked  = label{1, "Allowed"}, label{2, "Blocked"}
	dispositionApproved, dispositionDelayed = label{8, "Approved"}, label{14, "Delayed"}
)

// other is the id of a value that an enumeration lacks. Its caption is then ours.
const other = 99

type event struct {
	Time          int64  `json:"time"`
	CategoryUID   int    `json:"category_uid"`
	CategoryName  string `json:"category_name"`
	ClassUID      int    `json:"class_uid"`
	ClassName     string `json:"class_name"`
	TypeUID       int    `json:"type_uid"`
	ActivityID    int    `json:"activity_id"`
	ActivityName  string `json:"activity_name"`
	SeverityID    int    `json:"severity_id"`
	Severity      string `json:"severity"`
	StatusID      int    `json:"status_id"`
	Status        string `json:"status"`
	StatusDetail  string `json:"status_detail,omitzero"`
	ActionID      *int   `json:"action_id,omitzero"`
	Action        string `json:"action,omitzero"`
	DispositionID int    `json:"disposition_id,omitzero"`
	Disposition   string `json:"disposition,omitzero"`
	Message       string `json:"message"`

	Metadata metadata `json:"metadata"`
	Actor    struct {
		User    named `json:"user"`
		Session named `json:"session,omitzero"`
	} `json:"actor"`
	API struct {
		Operation string `json:"operation"`
		Request   named  `json:"request"`
	} `json:"api"`
	Source   named    `json:"src_endpoint"`
	Policy   named    `json:"policy"`
	Unmapped unmapped `json:"unmapped,omitzero"`
}

// named holds the members by which OCSF's objects are told apart.
type named struct {
	UID     string `json:"uid,omitzero"`
	Name    string `json:"name,omitzero"`
	Vendor  string `json:"vendor_name,omitzero"`
	Service string `json:"svc_name,omitzero"`
}

type metadata struct {
	Version     string   `json:"version"`
	Product     named    `json:"product"`
	Profiles    []string `json:"profiles"`
	UID         string   `json:"uid"`
	LogName     string   `json:"log_name"`
	Sequence    int64    `json:"sequence"`
	EventCode   string   `json:"event_code"`
	Correlation string   `json:"correlation_uid,omitzero"`
}

type unmapped struct {
	Risk        string               `json:"risk,omitzero"`
	Amount      int64                `json:"amount_micro,omitzero"`
	Approvers   []string             `json:"approvers,omitzero"`
	Approval    string               `json:"approval,omitzero"`
	Grant       string               `json:"grant,omitzero"`
	CommandRule string               `json:"command_rule,omitzero"`
	Would       governance.Decision  `json:"would,omitzero"`
	Follows     *governance.Handover `json:"follows,omitzero"`
}

func newEvent(it item) *event {
	word, rest := it.describe()
	about := it.About()
	e := &event{
		Time: it.Time(), CategoryUID: applicationCategory, CategoryName: "Application Activity",
		ClassUID: apiActivityClass, ClassName: "API Activity", Message: word + ": " + rest,
		Metadata: metadata{
			Version: ocsfVersion, Product: named{Name: "chit", Vendor: "chit"}, Profiles: []string{"security_control"},
			UID: it.cursor().String(), LogName: it.gov.Log, Sequence: it.Index, EventCode: string(it.Type), Correlation: about.ArgsHash,
		},
		Source:   named{UID: it.gov.AgentID, Service: "chit"},
		Policy:   named{UID: strconv.FormatInt(it.gov.Serial, 10)},
		Unmapped: unmapped{Amount: it.Amount(), Approvers: it.Approvers(), Follows: it.handover},
	}
	e.API.Operation, e.API.Request.UID = cmp.Or(about.Tool, word), it.ID
	e.Actor.User, e.Actor.Session.UID = actor(it), about.Session
	activity := label{other, string(it.Type)}
	if c := it.Call; c != nil {
		u := &e.Unmapped
		u.Risk = c.Risk.String()
		u.Approval = c.Approval
		u.Grant = c.Grant
		u.CommandRule = c.Command
		u.Would = c.Would
		e.StatusDetail = string(c.Reason)
		if c.Risk == identity.Read {
			activity = activityRead
		}
	}
	e.ActivityID, e.ActivityName, e.TypeUID = activity.id, activity.caption, apiActivityClass*100+activity.id
	e.judge(it, word)
	return e
}

func actor(it item) named {
	switch it.Type {
	case governance.EventDecision:
		return named{UID: it.Call.Sender}
	case governance.EventApproval:
		return named{Name: it.Approvers()[0]}
	case governance.EventGovernance, governance.EventCommand, governance.EventToken, governance.EventRevocation:
		return named{UID: it.gov.OwnerID, Name: "owner"}
	}
	return named{UID: it.gov.AgentID, Name: "agent"}
}

// judge sets how the entry came out, and how much that matters.
func (e *event) judge(it item, word string) {
	severity, status := severityInformational, statusSuccess
	var action, disposition label
	switch v := verdict(it.Entry); {
	case v == string(governance.Allow):
		action, disposition = actionAllowed, dispositionAllowed
	case v == string(governance.Ask):
		action, disposition, severity, status = actionUnknown, dispositionDelayed, severityLow, label{other, "Waiting"}
	case v == string(governance.Deny), v == receipt.Denied:
		action, disposition, severity, status = actionDenied, dispositionBlocked, severityMedium, statusFailure
	case v == receipt.Approved:
		action, disposition = actionAllowed, dispositionApproved
	case it.statesLoss():
		severity = severityHigh
	case it.Type == governance.EventDisarm:
		severity = severityMedium
	}
	if it.Outcome != nil && word != receipt.Completed {
		status = statusFailure
	}
	e.SeverityID, e.Severity, e.StatusID, e.Status = severity.id, severity.caption, status.id, status.caption
	if disposition != (label{}) {
		e.ActionID, e.Action, e.DispositionID, e.Disposition = &action.id, action.caption, disposition.id, disposition.caption
	}
}

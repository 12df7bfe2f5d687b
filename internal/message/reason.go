package message

// ReasonCode is a member of a closed set, so it can label a metric.
type ReasonCode string

// Why a message waits, or why it ended as it did.
const (
	BrokerUnreachable  ReasonCode = "broker_unreachable"
	BrokerBlocked      ReasonCode = "broker_blocked"
	DestinationStalled ReasonCode = "destination_stalled"
	TopologyConflict   ReasonCode = "topology_conflict"
	Nacked             ReasonCode = "nacked"
	Delayed            ReasonCode = "delayed"
	OrderedBehind      ReasonCode = "ordered_behind"
	Paused             ReasonCode = "paused"
	NoRoute            ReasonCode = "no_route"
	ExchangeNotFound   ReasonCode = "exchange_not_found"
	AccessRefused      ReasonCode = "access_refused"
	InvalidMessage     ReasonCode = "invalid_message"
	Expired            ReasonCode = "expired"
	Cancelled          ReasonCode = "cancelled"
	Corrupt            ReasonCode = "corrupt"
)

// FailureCodes are the reasons for which a message is Failed.
var FailureCodes = []ReasonCode{ExchangeNotFound, AccessRefused, InvalidMessage, Nacked, Expired, Cancelled, Corrupt}

// ReasonCodes lists them all.
var ReasonCodes = append([]ReasonCode{
	BrokerUnreachable, BrokerBlocked, DestinationStalled, TopologyConflict, Delayed, OrderedBehind, Paused, NoRoute,
}, FailureCodes...)

// Reason explains a status. The zero Reason means that there is none.
type Reason struct {
	Code ReasonCode
	// AMQPCode and Text are the broker's own words, where it gave any.
	AMQPCode int
	Text     string
}

// Hint says in plain words what to check.
func (r Reason) Hint() string {
	if r.Code == BrokerUnreachable && r.AMQPCode == 403 {
		return "The broker refused the login. Check the user and password in amqp.urls; guest may log in from localhost only."
	}
	if hint, ok := replyHints[r.AMQPCode]; ok && r.Code != TopologyConflict {
		return hint
	}
	return codeHints[r.Code]
}

var replyHints = map[int]string{
	312: "No queue is bound to this exchange with this routing key. Check the spelling of the key and the exchange's bindings.",
	403: "The broker's user may not publish here. Check its write and topic permissions, and that the exchange is not internal.",
	404: "The exchange does not exist in this vhost. Check its spelling, or declare it.",
	405: "Another connection holds an exclusive queue of this name. Check who declared it.",
	406: "The broker refused the message itself. Check its size against max_message_size, and that user_id is the gateway's login.",
	530: "The broker does not allow this connection. Check that the vhost in amqp.urls exists, that the user has access to it, and the connection limits.",
}

var codeHints = map[ReasonCode]string{
	BrokerUnreachable:  "The message is safe in the spool and goes out once a broker answers. Check amqp.urls and that RabbitMQ is running.",
	BrokerBlocked:      "RabbitMQ has raised a memory or disk alarm. The message is safe in the spool and goes out once the alarm clears.",
	DestinationStalled: "The broker has not confirmed a message for this destination. Check that its queues have a majority of their nodes, and the network.",
	TopologyConflict:   "The broker refuses an object of the topology. Change the config to match it, or change or delete it on the broker; the messages that depend on it then go out.",
	Nacked:             "A queue refused the message. Check whether it is full (max-length with reject-publish) or its node is down.",
	InvalidMessage:     "The broker cannot take this message. Check its headers and properties, and the broker's log.",
	Delayed:            "The message goes out at deliver_at. It can be cancelled until then.",
	OrderedBehind:      "An earlier message with this ordering key is not settled, or is a dead letter that holds the key until it is replayed or discarded.",
	Paused:             "An operator has paused publishing to this destination. The message goes out once it is resumed.",
	Expired:            "The ttl ran out before the message could be sent. A replay gives it a fresh one.",
	Cancelled:          "The message was withdrawn. A replay sends it after all.",
	Corrupt:            "The stored message no longer matches its checksum. Check the disk, and publish the message again.",
}

package protocol

// CapPipeline: on a WebSocket connection that has no session, what follows [AuthDeviceVerify] or
// [AuthAccountVerify] is served once that has been answered. So a client need not wait for the answer.
const CapPipeline = "godwit.pipeline.v1"

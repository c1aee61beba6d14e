/** Connections through rdma_cm: its calls and events, and both sides of its handshake. */
package io.pindown.ffi.internal.verbs.cm;

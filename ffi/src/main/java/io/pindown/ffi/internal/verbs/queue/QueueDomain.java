package io.pindown.ffi.internal.verbs.queue;

import io.pindown.ffi.internal.verbs.cm.CmConnector;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.VerbsOptions;
import java.lang.foreign.MemorySegment;

/**
 * What a queue needs of its protection domain.
 *
 * @param device the open device
 * @param options the device's options
 * @param connector the device's rdma_cm
 * @param maxBuffers the most buffers of one piece of work
 * @param pd the {@code ibv_pd*}
 * @param restrictions the regions on which some work must be refused
 */
public record QueueDomain(
    DeviceContext device,
    VerbsOptions options,
    CmConnector connector,
    int maxBuffers,
    MemorySegment pd,
    KeyRestrictions restrictions) {}

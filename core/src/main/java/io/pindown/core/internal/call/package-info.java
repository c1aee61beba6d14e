/**
 * How the core calls a driver: through a {@link io.pindown.core.internal.call.Gate} that keeps a
 * close away from calls under way, with the driver's exceptions turned into {@code
 * PindownException}s, and with closes that go on whatever is thrown.
 */
package io.pindown.core.internal.call;

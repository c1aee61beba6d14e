/**
 * Everything on a socket before the data: listening, dialling and the MPA request and reply (RFC
 * 5044 section 7.1, and RFC 6581). The result is an {@link
 * io.pindown.driver.tcp.internal.setup.MpaStream} for the connection.
 *
 * <p>There are three ways to get one. {@code StandardHandshake} is plain MPA. {@code
 * PindownHandshake} is the default between {@code listen} and {@code connect}. A {@link
 * io.pindown.driver.tcp.internal.setup.Meeting} joins two ends that exchanged their addresses.
 */
package io.pindown.driver.tcp.internal.setup;

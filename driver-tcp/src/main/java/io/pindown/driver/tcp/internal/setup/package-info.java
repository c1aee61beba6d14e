/**
 * Everything on a socket before the data: the MPA request and reply (RFC 5044 section 7.1, and RFC
 * 6581), and what follows them. The result is an {@code MpaStream} for the connection.
 *
 * <p>There are three ways to get one. {@code StandardHandshake} is plain MPA. {@code
 * PindownHandshake} is the default between {@code listen} and {@code connect}. A {@code Meeting}
 * joins two ends that exchanged their addresses.
 */
package io.pindown.driver.tcp.internal.setup;

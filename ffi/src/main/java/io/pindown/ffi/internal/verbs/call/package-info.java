/**
 * The calls into libibverbs that the generated bindings do not make well: those that report through
 * errno, those that must be fast, and one of the mlx5 provider. It keeps no state.
 */
package io.pindown.ffi.internal.verbs.call;

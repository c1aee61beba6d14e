package io.pindown.ffi.internal.verbs;

import io.pindown.Access;
import io.pindown.Capabilities;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What a family knows of its devices that libibverbs does not say.
 *
 * @param limits corrects the reported capabilities
 * @param probeAccess whether remote rights are found by trial
 * @param noEndpoints why the family has no endpoints, as a clause
 */
public record FamilyRules(
    Function<Capabilities, Capabilities> limits,
    boolean probeAccess,
    Optional<String> noEndpoints) {
  /** Takes what the device reports as it is. */
  public static final FamilyRules NONE = new FamilyRules(found -> found, false, Optional.empty());

  /** Returns the set of the single rights that pass a test. */
  public static Access rights(Predicate<Access> granted) {
    return Stream.of(
            Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC)
        .filter(granted)
        .reduce(Access.LOCAL_READ, Access::and);
  }
}

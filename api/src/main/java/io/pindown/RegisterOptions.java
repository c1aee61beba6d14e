package io.pindown;

import java.util.Objects;
import java.util.OptionalLong;

/** Options for {@link Domain#register}. Immutable: each {@code with} method returns a copy. */
public final class RegisterOptions {
  private static final RegisterOptions DEFAULTS =
      new RegisterOptions(OptionalLong.empty(), false, false, false);

  private final OptionalLong iova;
  private final boolean freshIova;
  private final boolean relaxedOrdering;
  private final boolean onDemandPaging;

  private RegisterOptions(
      OptionalLong iova, boolean freshIova, boolean relaxedOrdering, boolean onDemandPaging) {
    this.iova = iova;
    this.freshIova = freshIova;
    this.relaxedOrdering = relaxedOrdering;
    this.onDemandPaging = onDemandPaging;
  }

  /** Returns the default options. */
  public static RegisterOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Returns the address by which the keys know the first byte; by default its own. It must have the
   * same offset in a host page as the memory.
   */
  public OptionalLong iova() {
    return iova;
  }

  /** Sets {@link #iova()}, and turns {@link #freshIova()} off. */
  public RegisterOptions withIova(long iova) {
    return new RegisterOptions(OptionalLong.of(iova), false, relaxedOrdering, onDemandPaging);
  }

  /**
   * Returns whether Pindown chooses an IOVA that no earlier region of this process had; off by
   * default. A remote key gets such an address anyway where it needs one, and this gives it to the
   * local key too.
   */
  public boolean freshIova() {
    return freshIova;
  }

  /** Sets {@link #freshIova()}. Turning it on drops an {@link #iova()} that was set before. */
  public RegisterOptions withFreshIova(boolean freshIova) {
    return new RegisterOptions(
        freshIova ? OptionalLong.empty() : iova, freshIova, relaxedOrdering, onDemandPaging);
  }

  /** Returns whether the adapter may reorder its writes; a hint, off by default. */
  public boolean relaxedOrdering() {
    return relaxedOrdering;
  }

  /** Sets {@link #relaxedOrdering()}. */
  public RegisterOptions withRelaxedOrdering(boolean relaxedOrdering) {
    return new RegisterOptions(iova, freshIova, relaxedOrdering, onDemandPaging);
  }

  /**
   * Returns whether pages are faulted in by the adapter instead of pinned; off by default, and
   * refused without {@link Capabilities#onDemandPaging()}.
   */
  public boolean onDemandPaging() {
    return onDemandPaging;
  }

  /** Sets {@link #onDemandPaging()}. */
  public RegisterOptions withOnDemandPaging(boolean onDemandPaging) {
    return new RegisterOptions(iova, freshIova, relaxedOrdering, onDemandPaging);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof RegisterOptions that
        && iova.equals(that.iova)
        && freshIova == that.freshIova
        && relaxedOrdering == that.relaxedOrdering
        && onDemandPaging == that.onDemandPaging;
  }

  @Override
  public int hashCode() {
    return Objects.hash(iova, freshIova, relaxedOrdering, onDemandPaging);
  }

  @Override
  public String toString() {
    return "RegisterOptions[iova=%s, freshIova=%s, relaxedOrdering=%s, onDemandPaging=%s]"
        .formatted(iova, freshIova, relaxedOrdering, onDemandPaging);
  }
}

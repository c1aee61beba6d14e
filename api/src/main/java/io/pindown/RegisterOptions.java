package io.pindown;

import java.util.OptionalLong;

/** Options for {@link Domain#register}. Immutable: each {@code with} method returns a copy. */
public final class RegisterOptions extends Value<RegisterOptions> {
  private static final RegisterOptions DEFAULTS = new RegisterOptions();

  private OptionalLong iova = OptionalLong.empty();
  private boolean freshIova;
  private boolean relaxedOrdering;
  private boolean onDemandPaging;

  private RegisterOptions() {}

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
    return with(copy -> {
      copy.iova = OptionalLong.of(iova);
      copy.freshIova = false;
    });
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
    return with(copy -> {
      copy.freshIova = freshIova;
      copy.iova = freshIova ? OptionalLong.empty() : iova;
    });
  }

  /** Returns whether the adapter may reorder its writes; a hint, off by default. */
  public boolean relaxedOrdering() {
    return relaxedOrdering;
  }

  /** Sets {@link #relaxedOrdering()}. */
  public RegisterOptions withRelaxedOrdering(boolean relaxedOrdering) {
    return with(copy -> copy.relaxedOrdering = relaxedOrdering);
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
    return with(copy -> copy.onDemandPaging = onDemandPaging);
  }
}

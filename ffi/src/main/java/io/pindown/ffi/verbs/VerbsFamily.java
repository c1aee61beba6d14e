package io.pindown.ffi.verbs;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.verbs.FamilyRules;
import io.pindown.ffi.internal.verbs.device.ListedDevice;
import io.pindown.spi.Claim.Rank;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Which verbs devices a {@link VerbsDriver} claims, and what they cannot do. Devices are known by
 * what sysfs says of them, never by name, which udev changes. Immutable: each method returns a
 * copy.
 */
public final class VerbsFamily {
  private static final VerbsFamily EMPTY =
      new VerbsFamily(_ -> false, Rank.FAMILY, FamilyRules.NONE);

  private final Predicate<ListedDevice> members;
  private final Rank rank;
  private final FamilyRules rules;

  private VerbsFamily(Predicate<ListedDevice> members, Rank rank, FamilyRules rules) {
    this.members = members;
    this.rank = rank;
    this.rules = rules;
  }

  /** Returns the family of all verbs devices, whose claims rank as {@link Rank#GENERIC}. */
  public static VerbsFamily any() {
    return new VerbsFamily(_ -> true, Rank.GENERIC, FamilyRules.NONE);
  }

  /** Returns the family with a PCI vendor's id and one of these device ids. */
  public static VerbsFamily ofPci(int vendor, int... devices) {
    return EMPTY.orPci(vendor, devices);
  }

  /** Returns the family that is bound to a kernel driver, such as {@code mlx5_core}. */
  public static VerbsFamily ofKernelDriver(String name) {
    return EMPTY.orKernelDriver(name);
  }

  /** Adds the devices with a PCI vendor's id and one of these device ids. */
  public VerbsFamily orPci(int vendor, int... devices) {
    if (devices.length == 0 || IntStream.of(devices).anyMatch(id -> (vendor | id) >>> 16 != 0)) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "A PCI family needs a vendor id and at least one device id, each of 16 bits.");
    }
    List<String> ids =
        IntStream.of(devices).mapToObj(id -> "%04x:%04x".formatted(vendor, id)).toList();
    return or(device -> device.pciId().filter(ids::contains).isPresent());
  }

  /** Adds the devices whose {@code device/driver} link in sysfs has this name. */
  public VerbsFamily orKernelDriver(String name) {
    Optional<String> wanted = Optional.of(name);
    return or(device -> device.kernelDriver().equals(wanted));
  }

  /** Sets the rank of the claims; {@link Rank#FAMILY} by default. */
  public VerbsFamily withRank(Rank rank) {
    return new VerbsFamily(members, Objects.requireNonNull(rank, "rank"), rules);
  }

  /** Allows at most these rights, whatever the device reports. */
  public VerbsFamily withAccess(Access most) {
    Objects.requireNonNull(most, "most");
    return withCapabilities(found ->
        found.toBuilder()
            .access(
                FamilyRules.rights(right -> most.includes(right) && found.access().includes(right)))
            .build());
  }

  /**
   * Finds out which remote rights a device has by registering a page with each when it is opened:
   * for families in which that differs by model, as libibverbs cannot tell.
   */
  public VerbsFamily withProbedAccess() {
    return with(new FamilyRules(rules.limits(), true, rules.noEndpoints()));
  }

  /** Corrects what the device reports. The core then refuses whatever lies beyond the result. */
  public VerbsFamily withCapabilities(UnaryOperator<Capabilities> correction) {
    return with(
        new FamilyRules(
            rules.limits().andThen(correction), rules.probeAccess(), rules.noEndpoints()));
  }

  /**
   * Refuses endpoints, with a message that points to adoption.
   *
   * @param because a clause such as "it has no reliable-connection queue pairs"
   */
  public VerbsFamily withoutEndpoints(String because) {
    return with(new FamilyRules(rules.limits(), rules.probeAccess(), Optional.of(because)));
  }

  boolean has(ListedDevice device) {
    return members.test(device);
  }

  Rank rank() {
    return rank;
  }

  FamilyRules rules() {
    return rules;
  }

  private VerbsFamily or(Predicate<ListedDevice> more) {
    return new VerbsFamily(members.or(more), rank, rules);
  }

  private VerbsFamily with(FamilyRules changed) {
    return new VerbsFamily(members, rank, changed);
  }
}

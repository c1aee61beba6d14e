package io.pindown.testkit;

import io.pindown.Pindown;
import io.pindown.testkit.internal.Trial;
import io.pindown.testkit.runner.Conformance;
import java.util.Locale;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * The conformance kit: one test for each rule of {@code docs/vendor/driver-rules.md}. A vendor
 * extends it and names a device. Tests for new rules may be added.
 *
 * <p>A driver declares what it supports in its {@link io.pindown.Capabilities}. For the rest the
 * kit asserts a clean refusal. A failure gives the rule, the seed and the smallest layout that
 * shows it. What was refused or not exercised is printed to standard output.
 */
@Isolated("It watches the pinned memory of the whole process")
@TestMethodOrder(MethodOrderer.MethodName.class)
public abstract class DriverConformance {
  /** For subclasses. */
  protected DriverConformance() {}

  /** Returns the device to check, with options if wanted: {@code sim:NAME} for a driver's model. */
  protected abstract String device();

  /** Returns where the device is found; by default among the installed drivers. */
  protected Pindown pindown() {
    return Pindown.load();
  }

  /** Returns the seed of the layouts; by default the property {@code pindown.seed}, or else 1. */
  protected long seed() {
    return Long.getLong("pindown.seed", Conformance.DEFAULT_SEED);
  }

  @Test
  final void rule01EveryByteReachesItsOwnPage() {
    check(1);
  }

  @Test
  final void rule02AChosenIovaReplacesTheAddress() {
    check(2);
  }

  @Test
  final void rule03PageSizesAreDeclaredAndLegal() {
    check(3);
  }

  @Test
  final void rule04LengthsAndOffsetsHave64Bits() {
    check(4);
  }

  @Test
  final void rule05RightsAreGrantedExactly() {
    check(5);
  }

  @Test
  final void rule06BoundsAreExactToTheByte() {
    check(6);
  }

  @Test
  final void rule07AKeyDiesWithItsRegion() {
    check(7);
  }

  @Test
  final void rule08AKeyWorksOnlyInItsDomain() {
    check(8);
  }

  @Test
  final void rule09RegistrationsAreIndependent() {
    check(9);
  }

  @Test
  final void rule10ReadOnlyMemoryIsNeverWritable() {
    check(10);
  }

  @Test
  final void rule11LimitsAreRefusedAndRoomComesBack() {
    check(11);
  }

  @Test
  final void rule12AFailureChangesNothing() {
    check(12);
  }

  @Test
  final void rule13AnyThreadMayCallAtAnyTime() {
    check(13);
  }

  @Test
  final void rule14OptionsWorkOrAreRefused() {
    check(14);
  }

  @Test
  final void rule15TransfersKeepTheirOrderAndLength() {
    check(15);
  }

  @Test
  final void rule16ABrokenConnectionFailsItsTransfers() {
    check(16);
  }

  @Test
  final void rule17KeysStayTrueAcrossAFork() {
    check(17);
  }

  @Test
  final void rule18UntouchedMemoryDoesNotMove() {
    check(18);
  }

  @Test
  final void rule19APinInPiecesRepeatsNoPage() {
    check(19);
  }

  @Test
  final void rule20NoDevicePageCoversForeignMemory() {
    check(20);
  }

  @Test
  final void rule21AQueueCompletesEachOperationOnce() {
    check(21);
  }

  @Test
  final void rule22WorkTakesEffectInTheOrderPosted() {
    check(22);
  }

  @Test
  final void rule23EveryReadEnds() {
    check(23);
  }

  @Test
  final void rule24AConnectionFailsAlone() {
    check(24);
  }

  @Test
  final void rule25ASleepingPollWakes() {
    check(25);
  }

  @Test
  final void rule26AtomicOperationsAreExact() {
    check(26);
  }

  @Test
  final void rule27ImmediateDataIsNeverTakenForAMessage() {
    check(27);
  }

  @Test
  final void rule28MessagesGatherScatterAndMayBeEmpty() {
    check(28);
  }

  @Test
  final void rule29SharedReceivesServeEveryConnection() {
    check(29);
  }

  @Test
  final void rule30AHeartbeatIsNeverSeen() {
    check(30);
  }

  @Test
  final void rule31PeersConnectByAddressAndThroughAListener() {
    check(31);
  }

  @Test
  final void rule32NoLateCopyReachesAClosedArena() {
    check(32);
  }

  @Test
  final void rule33ClosingAnArenaStopsTheTransfersOfPeers() {
    check(33);
  }

  @Test
  final void rule34AnIovaIsNeverTakenForAPointer() {
    check(34);
  }

  @Test
  final void rule35TheLongestReceiveTakesAMessage() {
    check(35);
  }

  @Test
  final void rule36PortsAndTheirEventsAreTrue() {
    check(36);
  }

  @Test
  final void rule37ALostDeviceCanBeClosed() {
    check(37);
  }

  @Test
  final void rule38ADmaBufMovesExactBytes() {
    check(38);
  }

  private void check(int rule) {
    Trial.Verdict verdict = Trial.run(pindown(), device(), seed(), rule);
    switch (verdict.outcome()) {
      case PASSED, REFUSED ->
          verdict
              .notes()
              .forEach(note ->
                  System.out.printf(
                      Locale.ROOT,
                      "Rule %d on %s, %s: %s%n",
                      rule,
                      device(),
                      note.kind(),
                      note.text()));
      case NOT_APPLICABLE -> Assumptions.abort(verdict.message());
      case FAILED -> throw new AssertionError(verdict.message(), verdict.cause().orElse(null));
    }
  }
}

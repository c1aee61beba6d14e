package io.pindown.testkit.internal;

import io.pindown.testkit.runner.Rule;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The rules of docs/vendor/driver-rules.md, each with its check. New ones go at the end. */
public final class Rules {
  private record Entry(String title, Consumer<Trial> check) {}

  private static final List<Entry> ENTRIES =
      List.of(
          new Entry("Every byte reaches its own page", TranslationRules::everyByte),
          new Entry("A chosen IOVA replaces the address", TranslationRules::iova),
          new Entry("Page sizes are declared and legal", TranslationRules::pageSizes),
          new Entry("Lengths and offsets have 64 bits", SizeRules::beyondFourGibibytes),
          new Entry("Rights are granted exactly", ProtectionRules::rights),
          new Entry("Bounds are exact to the byte", ProtectionRules::bounds),
          new Entry("A key dies with its region", ProtectionRules::keysAfterClose),
          new Entry("A key works only in its domain", ProtectionRules::domains),
          new Entry("Registrations are independent", ProtectionRules::overlaps),
          new Entry("Read-only memory is never writable", ProtectionRules::readOnlyMemory),
          new Entry("Limits are refused, and room comes back", ResourceRules::limits),
          new Entry("A failure changes nothing", ResourceRules::failures),
          new Entry("Any thread may call at any time", ResourceRules::concurrency),
          new Entry("Options work or are refused", ResourceRules::options),
          new Entry("Transfers keep their order and length", EndpointRules::order),
          new Entry("A broken connection fails its transfers", EndpointRules::breakage),
          new Entry("Keys stay true across a fork", HostRules::fork),
          new Entry("Untouched memory does not move", HostRules::copyOnWrite),
          new Entry("A pin in pieces repeats no page", SizeRules::segmentedPin),
          new Entry("No device page covers foreign memory", TranslationRules::foreignMemory),
          new Entry("A queue completes each operation once", QueueRules::completions),
          new Entry("Work takes effect in the order posted", QueueRules::order),
          new Entry("Every read ends", QueueRules::manyReads),
          new Entry("A connection fails alone", QueueRules::isolation),
          new Entry("A sleeping poll wakes", QueueRules::wakeUps),
          new Entry("Atomic operations are exact", OperationRules::atomics),
          new Entry("Immediate data is never taken for a message", OperationRules::immediateData),
          new Entry("Messages gather, scatter and may be empty", OperationRules::gatherAndScatter),
          new Entry("Shared receives serve every connection", SharedReceiveRules::sharedReceives),
          new Entry("A heartbeat is never seen", EndpointRules::heartbeat),
          new Entry("Peers connect by address and through a listener", EndpointRules::connecting),
          new Entry("No late copy reaches a closed arena", LifetimeRules::lateCopies),
          new Entry(
              "Closing an arena stops the transfers of peers", LifetimeRules::transfersUnderWay),
          new Entry("An IOVA is never taken for a pointer", TranslationRules::iovaOfShortMessages),
          new Entry("The longest receive takes a message", SizeRules::longestReceive),
          new Entry("Ports and their events are true", DeviceRules::ports),
          new Entry("A lost device can be closed", DeviceRules::loss),
          new Entry("A dma-buf moves exact bytes", DeviceRules::dmaBuf));

  private Rules() {}

  /** Returns the rules in order. */
  public static List<Rule> all() {
    return IntStream.rangeClosed(1, ENTRIES.size()).mapToObj(Rules::rule).toList();
  }

  static Rule rule(int number) {
    return new Rule(number, ENTRIES.get(number - 1).title);
  }

  static Consumer<Trial> check(int number) {
    return ENTRIES.get(number - 1).check;
  }
}

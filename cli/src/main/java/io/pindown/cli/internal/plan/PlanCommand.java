package io.pindown.cli.internal.plan;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.cli.internal.extents.ExtentList;
import io.pindown.cli.internal.extents.Extents;
import io.pindown.cli.internal.memory.Allocation;
import io.pindown.cli.internal.memory.Allocation.PageKind;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.plan.PlanReport.Refusal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "plan",
    description = {
      "Shows the translation table that each driver builds for some memory.",
      "Describe the memory with --extents, or have it allocated with --size. Sizes and addresses"
          + " may be written like 4096, 64M, '64 MiB' or 0x4000000."
    },
    footer = {
      "  pindown plan --address 0x7f0000002000 --extents 0x103dcb2000+12K,0x103dd5d000+20K",
      "  pindown plan --extents extents.csv --driver efa --hex --svg plan.svg",
      "  pindown plan --size 1G --pages thp"
    })
public final class PlanCommand extends Subcommand {
  @Option(
      names = "--extents",
      paramLabel = "LIST|FILE",
      description =
          "The memory's bus ranges in virtual order, in whole host pages: ADDRESS+LENGTH,... or a"
              + " file (- for standard input) of CSV, of columns from a log, or of page addresses.")
  @Nullable String extents;

  @Option(
      names = "--address",
      paramLabel = "ADDRESS",
      description =
          "The first byte's virtual address. Default: from the va column, else the first extent's.")
  @Nullable Long address;

  @Option(
      names = "--length",
      paramLabel = "SIZE",
      description = "The bytes to register. Default: up to the end of the last extent.")
  @Nullable Long length;

  @Option(
      names = "--host-page-size",
      paramLabel = "SIZE",
      description = "The page size of the host that the extents are from. Default: 4K.")
  @Nullable Long hostPageSize;

  @Option(names = "--size", paramLabel = "SIZE", description = "Allocate this much to plan for.")
  @Nullable Long size;

  @Option(names = "--pages", paramLabel = "KIND", description = "small (default), thp or hugetlb.")
  PageKind pages = PageKind.SMALL;

  @Option(
      names = "--iova",
      paramLabel = "ADDRESS",
      description = "The address by which the keys know the first byte. Default: its own.")
  @Nullable Long iova;

  @Option(
      names = "--access",
      paramLabel = "RIGHT",
      split = "[,+]",
      splitSynopsisLabel = ",",
      description = "The rights, such as remote-read,remote-write. Default: local-write.")
  List<Access> rights = new ArrayList<>();

  @Option(
      names = "--driver",
      paramLabel = "NAME",
      description = "Plan for these drivers only, such as efa,mlx5. Default: all with a model.")
  List<String> drivers = new ArrayList<>();

  @Option(names = "--hex", description = "Dump the bytes of the entries and commands.")
  boolean hex;

  @Option(names = "--svg", paramLabel = "FILE", description = "Also write the picture as SVG.")
  @Nullable Path svg;

  @Override
  protected Report run(Pindown pindown) {
    if (svg != null) {
      UserFiles.checkWritable(svg);
      if (extents != null && ExtentList.isReadFrom(extents, svg)) {
        throw Failures.mistake("The extents are read from %s. Give --svg another file.", svg);
      }
    }
    ModelNames models = new ModelNames(pindown.drivers());
    List<String> names = drivers.isEmpty() ? models.all() : models.parse(drivers);
    PageMap layout = iova == null ? layout() : layout().withIova(iova);
    Access access = rights.stream().reduce(Access::and).orElse(Access.LOCAL_WRITE);
    PlanReport report =
        new PlanReport(layout, access, new LinkedHashMap<>(), new ArrayList<>(), hex);
    for (String driver : names) {
      terminal.progress("Planning for " + driver);
      try {
        report.plans().put(driver, pindown.plan(driver, layout, access));
      } catch (PindownException e) {
        if (!drivers.isEmpty() && Failures.isMistake(e)) {
          throw e;
        }
        report.refusals().add(new Refusal(driver, e.reason().name(), Failures.message(e)));
      }
    }
    if (svg != null) {
      UserFiles.write(
          svg, new SvgPicture(report.title(), Lane.of(layout, report.plans())).toString());
    }
    return report;
  }

  private PageMap layout() {
    if (size != null) {
      if (extents != null || address != null || length != null || hostPageSize != null) {
        throw Failures.mistake(
            "--size allocates memory, so it does not go with --extents, --address, --length or"
                + " --host-page-size. For the bytes to register within extents, use --length.");
      }
      return Allocation.layout(size, pages, terminal);
    }
    if (extents == null) {
      throw Failures.mistake(
          "Say what to plan for: --extents 0x103dcb2000+12K, --extents FILE.csv, or --size 64M.");
    }
    long page = hostPageSize == null ? 4096 : hostPageSize;
    if (Long.bitCount(page) != 1) {
      throw Failures.mistake("--host-page-size must be a power of two, such as 4K or 64K.");
    }
    Extents read = ExtentList.read(extents, page);
    read.notes().forEach(note -> terminal.error("note: " + note));
    return described(read.list(), firstByte(read, page), page)
        .withHugetlb(pages == PageKind.HUGETLB);
  }

  private long firstByte(Extents read, long page) {
    long listed = read.virtualAddress().orElse(read.list().getFirst().busAddress());
    if (address != null
        && read.virtualAddress().isPresent()
        && (listed & -page) != (address & -page)) {
      throw Failures.mistake(
          "--address is 0x%x, but the extents' virtual addresses start at 0x%x. Leave it out, or give one in that page.",
          address, listed);
    }
    return address == null ? listed : address;
  }

  private PageMap described(List<Extent> list, long start, long page) {
    long most;
    try {
      most =
          list.stream().mapToLong(Extent::byteCount).reduce(0, Math::addExact)
              - (start & (page - 1));
    } catch (ArithmeticException _) {
      throw Failures.mistake("The extents add up to 8 EiB or more.");
    }
    // Malformed extents can leave no bytes. Pass 1, so that PageMap says what is wrong with them.
    PageMap whole = PageMap.of(start, Math.max(most, 1), list, page);
    try {
      return length == null ? whole : PageMap.of(start, length, list, page);
    } catch (PindownException e) {
      throw Failures.mistake(
          "%s List exactly the pages that the bytes touch, leave out --length, or give one from %s to %s.",
          Failures.message(e), Words.number(Math.max(1, most - page + 1)), Words.number(most));
    }
  }
}

import de.lmu.ifi.dbs.elki.algorithm.Algorithm;
import de.lmu.ifi.dbs.elki.algorithm.clustering.hierarchical.*;
import de.lmu.ifi.dbs.elki.algorithm.clustering.optics.*;
import de.lmu.ifi.dbs.elki.data.*;
import de.lmu.ifi.dbs.elki.data.model.*;
import de.lmu.ifi.dbs.elki.data.type.TypeUtil;
import de.lmu.ifi.dbs.elki.database.*;
import de.lmu.ifi.dbs.elki.database.ids.*;
import de.lmu.ifi.dbs.elki.database.relation.Relation;
import de.lmu.ifi.dbs.elki.datasource.ArrayAdapterDatabaseConnection;
import de.lmu.ifi.dbs.elki.index.preprocessed.preference.HiSCPreferenceVectorIndex;
import de.lmu.ifi.dbs.elki.result.*;
import de.lmu.ifi.dbs.elki.utilities.ClassGenericsUtil;
import de.lmu.ifi.dbs.elki.utilities.optionhandling.parameterization.SerializedParameterization;
import java.nio.file.*;
import java.util.*;
import java.util.function.Function;

/** Reads "table.csv class options..." a line, and prints the result as a line of JSON. */
public class AskElki {
  public static void main(String[] unused) throws Exception {
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine();) {
      String[] words = lines.nextLine().split(" ");
      double[][] rows =
          Files.lines(Path.of(words[0]))
              .skip(1)
              .map(row -> Arrays.stream(row.split(",")).mapToDouble(Double::parseDouble).toArray())
              .toArray(double[][] ::new);
      Database table =
          new StaticArrayDatabase(new ArrayAdapterDatabaseConnection(rows, null, 1), null);
      table.initialize();
      var options = new SerializedParameterization(Arrays.copyOfRange(words, 2, words.length));
      Class<?> type = Class.forName("de.lmu.ifi.dbs.elki." + words[1]);
      Object method = ClassGenericsUtil.parameterizeOrAbort(type, options);
      if (options.hasUnusedParameters())
        throw new IllegalArgumentException(String.join(" ", words));
      System.out.println(method instanceof Algorithm algorithm ? describe(algorithm.run(table))
                                                               : preferences(method, table));
    }
  }

  static List<Object> each(DBIDs rows, Function<DBIDRef, Object> value) {
    List<Object> values = new ArrayList<>();
    for (DBIDIter row = rows.iter(); row.valid(); row.advance()) values.add(value.apply(row));
    return values;
  }

  /** ELKI takes id 0 for "unset", so the ids start at 1. */
  static int number(DBIDRef row) {
    return DBIDUtil.asInteger(row) - 1;
  }

  static List<Object> numbers(DBIDs rows) {
    return each(rows, AskElki::number);
  }

  @SuppressWarnings("unchecked")
  static String preferences(Object factory, Database table) {
    Relation<NumberVector> rows = table.getRelation(TypeUtil.NUMBER_VECTOR_FIELD);
    var index = ((HiSCPreferenceVectorIndex.Factory<NumberVector>) factory).instantiate(rows);
    return "{\"masks\":" + each(rows.getDBIDs(), row -> index.getPreferenceVector(row)[0]) + "}";
  }

  static String describe(Result result) {
    DBIDVar other = DBIDUtil.newVar();
    if (result instanceof ClusterOrder order) {
      DBIDs rows = order.getDBIDs();
      Function<DBIDRef, Object> predecessor = row -> {
        order.getPredecessor(row, other);
        return other.isSet() ? number(other) : -1;
      };
      return String.format("{\"order\":%s,\"reachability\":%s,\"predecessors\":%s}", numbers(rows),
          each(rows, order::getReachability), each(rows, predecessor));
    }
    if (result instanceof PointerHierarchyRepresentationResult tree) {
      DBIDs rows = tree.getDBIDs();
      if (tree instanceof PointerDensityHierarchyRepresentationResult dense)
        return "{\"core_distances\":" + each(rows, dense.getCoreDistanceStore()::doubleValue) + ","
            + links(tree);
      return "{" + links(tree);
    }
    List<String> clusters = new ArrayList<>();
    Clustering<?> clustering = (Clustering<?>) result;
    for (Cluster<?> cluster : clustering.getAllClusters()) {
      Object model = cluster.getModel();
      String text = "{\"noise\":" + cluster.isNoise() + ",\"rows\":" + numbers(cluster.getIDs());
      if (cluster.getName() != null)
        text += ",\"name\":\"" + cluster.getName() + "\"";
      if (model instanceof CoreObjectsModel cores)
        text += ",\"cores\":" + numbers(cores.getCoreObjects());
      if (model instanceof OPTICSModel valley)
        text += ",\"span\":" + List.of(valley.getStartIndex(), valley.getEndIndex());
      if (model instanceof SubspaceModel subspace)
        text += ",\"mask\":" + subspace.getDimensions()[0];
      if (model instanceof KMeansModel mean)
        text += ",\"centre\":" + Arrays.toString(mean.getMean().getArrayCopy());
      clusters.add(text + "}");
    }
    List<List<Integer>> down = new ArrayList<>(), up = new ArrayList<>();
    for (OPTICSXi.SteepAreaResult areas : ResultUtil.<OPTICSXi.SteepAreaResult>filterResults(
             clustering.getHierarchy(), clustering, OPTICSXi.SteepAreaResult.class))
      for (OPTICSXi.SteepArea area : areas)
        (area instanceof OPTICSXi.SteepUpArea ? up : down)
            .add(List.of(area.getStartIndex(), area.getEndIndex()));
    String steep = down.isEmpty() ? "" : ",\"down\":" + down + ",\"up\":" + up;
    return "{\"clusters\":" + clusters + steep + "}";
  }

  static String links(PointerHierarchyRepresentationResult tree) {
    DBIDVar parent = DBIDUtil.newVar();
    return String.format("\"parents\":%s,\"heights\":%s}",
        each(tree.getDBIDs(), row -> number(tree.getParentStore().assignVar(row, parent))),
        each(tree.getDBIDs(), tree.getParentDistanceStore()::doubleValue));
  }
}

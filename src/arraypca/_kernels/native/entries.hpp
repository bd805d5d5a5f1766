// The kernels by name, for one instruction set. The including file sets kVectorBytes and kRegisters.
//
// Dense kernels begin with (values, anchor, offset, roots), and multiply in the anchor's type. Sparse ones
// begin with (data, indices, indptr, anchor, offset, roots). Offset and roots may be left out. Then come:
//
//   dense_moments                   sums, products, nonzero       adds to them; of products, to one triangle
//   sparse_moments                  the same, and chosen          of products, only to the rows chosen
//   dense_squares, sparse_squares   sums, squares, nonzero        adds to them
//   dense_project                   matrix, scores                writes the scores
//   dense_scatter                   matrix, result                adds to the result
//   dense_gram                      factors, sums, products, nonzero   dense_moments of the scaled transpose
//   dense_project_columns           matrix, scores                dense_project of the transpose
//   sparse_project                  matrix, shift, scores         writes the scores, in the matrix's type
//   sparse_scatter                  matrix, shift, result, sums   adds to the last two
//
// `mirror` takes a square matrix alone.

// A tile holds three vectors for each of these rows, and leaves a quarter of the registers for the factors.
constexpr int kTileRows = kRegisters / 4;
// How many terms a sum has before it joins a float64 total. In a column of few distinct values, equal terms
// round the same way every time, so the error grows with the length. compiled.py states the rounding.
constexpr Index kShortRun = 128, kLongRun = 256;

// clang-format off: each needs those before it
#include "vectors.hpp"
#include "casting.hpp"
#include "panels.hpp"
#include "tiles.hpp"
#include "dense.hpp"
#include "runs.hpp"
#include "sparse_moments.hpp"
#include "sparse_products.hpp"
// clang-format on

inline const Array& checked_matrix(const Array& matrix, Index width) {
  require(matrix.rows == width && matrix.columns > 0, "A kernel's matrix does not match the columns.");
  return matrix;
}

template <class T>
void run_dense(const std::string& kernel, const Arguments& given) {
  const Index height = given.at(0).rows, width = given.at(0).columns;
  require(height > 0 && width > 0, "A kernel needs at least one value.");
  const T *anchor = contiguous<T>(given.at(1), 1, width), *offset = optional<T>(given.at(2), width);
  const T* roots = optional<T>(given.at(3), height);
  if (kernel == "dense_gram") {
    const DenseColumns<T> z(given[0], anchor, offset, roots, contiguous<T>(given.at(4), 1, width));
    return dense_moments(z, contiguous<double>(given.at(5), 1, height),
                         contiguous<double>(given.at(6), height, height),
                         contiguous<bool>(given.at(7), 1, height));
  }
  if (kernel == "dense_project_columns") {
    const Array& matrix = checked_matrix(given.at(4), height);
    const DenseColumns<T> z(given[0], anchor, offset, roots, nullptr);
    return dense_project(z, matrix, contiguous<T>(given.at(5), width, matrix.columns));
  }
  const DenseRows<T> z(given[0], anchor, offset, roots);
  if (kernel == "dense_moments") {
    dense_moments(z, contiguous<double>(given.at(4), 1, width), contiguous<double>(given.at(5), width, width),
                  contiguous<bool>(given.at(6), 1, width));
  } else if (kernel == "dense_squares") {
    dense_squares(z, contiguous<double>(given.at(4), 1, width), contiguous<double>(given.at(5), 1, width),
                  contiguous<bool>(given.at(6), 1, width));
  } else if (kernel == "dense_project") {
    const Array& matrix = checked_matrix(given.at(4), width);
    dense_project(z, matrix, contiguous<T>(given.at(5), height, matrix.columns));
  } else {
    const Array& matrix = checked_matrix(given.at(4), width);
    dense_scatter(z, matrix, contiguous<double>(given.at(5), width, matrix.columns));
  }
}

inline SparseRows sparse_rows(const Arguments& given) {
  const Index width = given.at(3).columns;
  require(given[0].rows == 1 && given[1].rows == 1 && given[2].rows == 1 && given[2].columns > 1,
          "A kernel needs the three vectors of a sparse matrix that has rows.");
  require(0 < width && width <= UINT32_MAX, "A kernel needs between 1 and 2**32 - 1 columns.");
  return {given[0],
          given[1],
          given[2],
          width,
          contiguous<double>(given[3], 1, width),
          optional<double>(given.at(4), width)};
}

inline void run_sparse_sums(bool diagonal, const Arguments& given) {
  const SparseRows z = sparse_rows(given);
  const double* roots = optional<double>(given.at(5), z.height());
  double* sums = contiguous<double>(given.at(6), 1, z.width);
  double* products = contiguous<double>(given.at(7), diagonal ? 1 : z.width, z.width);
  bool* nonzero = contiguous<bool>(given.at(8), 1, z.width);
  if (diagonal) return sparse_squares(z, roots, sums, products, nonzero);
  sparse_moments(z, roots, sums, products, nonzero, contiguous<bool>(given.at(9), 1, z.width));
}

template <class T>
void run_sparse_product(const std::string& kernel, const Arguments& given) {
  const SparseRows z = sparse_rows(given);
  const Array& matrix = checked_matrix(given.at(6), z.width);
  const Index count = matrix.columns;
  SparseProduct<T> product(z, optional<T>(given[5], z.height()), matrix,
                           contiguous<double>(given.at(7), 1, count));
  if (kernel == "sparse_project") {
    sparse_project(product, contiguous<T>(given.at(8), z.height(), count));
  } else {
    sparse_scatter(product, z.width, contiguous<double>(given.at(8), z.width, count),
                   contiguous<double>(given.at(9), 1, count));
  }
}

inline void run(const std::string& kernel, const Arguments& given) {
  if (kernel == "dense_moments" || kernel == "dense_squares" || kernel == "dense_project" ||
      kernel == "dense_scatter" || kernel == "dense_gram" || kernel == "dense_project_columns") {
    (holds<float>(given.at(1)) ? run_dense<float> : run_dense<double>)(kernel, given);
  } else if (kernel == "sparse_moments" || kernel == "sparse_squares") {
    run_sparse_sums(kernel == "sparse_squares", given);
  } else if (kernel == "sparse_project" || kernel == "sparse_scatter") {
    (holds<float>(given.at(6)) ? run_sparse_product<float> : run_sparse_product<double>)(kernel, given);
  } else if (kernel == "mirror") {
    const Index size = given.at(0).rows;
    mirror(contiguous<double>(given[0], size, size), size);
  } else {
    throw std::invalid_argument("There is no kernel named " + kernel + ".");
  }
}
